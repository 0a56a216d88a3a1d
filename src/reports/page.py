"""Self-contained HTML pages, and the plots in them."""

import base64
import io
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2563a8", "#d9701a", "#8a8f98"


class Link(NamedTuple):
    """A table's cell that leads to another page."""

    text: str
    href: str


@dataclass
class Section:
    """A part of a page. The first row of `table` is its header."""

    title: str
    text: str = ""
    figure: Figure | None = None
    table: list[list[Any]] = field(default_factory=list)
    points: list[str] = field(default_factory=list)


def panels(count: int, columns: int = 3, size: tuple[float, float] = (3.9, 3.0)) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes. It needs no pyplot, so it leaves a notebook's backend alone."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.25)
        each.set_axisbelow(True)
    return figure, axes


def legend_above(figure: Figure, columns: int = 5, reverse: bool = False) -> None:
    """One legend for all panels, where it hides no data. Of equal labels, the last stands for all."""
    entries = {
        label: mark for axes in figure.axes for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = min(columns, int(figure.get_figwidth() // 1.8))
    legend = figure.legend(
        entries.values(), entries, loc="outside upper center", ncols=columns, frameon=False, reverse=reverse
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("nearkin.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.tests["link"] = lambda value: isinstance(value, Link)
    pages.filters["image"] = lambda figure: f"data:image/png;base64,{base64.b64encode(png(figure)).decode()}"
    pages.filters["cell"] = lambda value: f"{value:.4f}" if isinstance(value, float) else value
    return pages.get_template(template).render(values)
