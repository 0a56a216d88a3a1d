"""The page on which a person reviews and corrects an alignment."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, TextIO

import xxhash
from markupsafe import Markup
from matplotlib.figure import Figure

from ..formats.documents.document import OF_A_LINK, Document
from ..formats.documents.writers import as_row
from ..formats.languages import is_right_to_left
from .page import BLUE, GREY, ORANGE, panels, render

DOUBTFUL_BELOW = 0.7
_DOCUMENTS_PLOTTED = 50


def plot_path(document: Document) -> Figure:
    links, ends = document.links or [], [(0, 0)]
    for link in links:
        ends.append(
            (link.source[-1] + 1 if link.source else ends[-1][0], link.target[-1] + 1 if link.target else ends[-1][1])
        )
    figure, (path, scores) = panels(2, size=(5.2, 3.2))
    path.plot(*zip(*ends, strict=True), color=BLUE)
    marks = {
        ("low confidence", ORANGE, "o"): [link.score < DOUBTFUL_BELOW for link in links],
        ("no translation", GREY, "x"): [not (link.source and link.target) for link in links],
    }
    for (label, colour, marker), marked in marks.items():
        points = [end for end, chosen in zip(ends[1:], marked, strict=True) if chosen]
        path.scatter([i for i, _ in points], [j for _, j in points], 20, colour, marker=marker, label=label, zorder=3)
    path.set(xlabel=f"{document.languages[0]} line", ylabel=f"{document.languages[1]} line", title="Path")
    path.legend(frameon=False)
    colours = [ORANGE if link.score < DOUBTFUL_BELOW else BLUE for link in links]
    scores.scatter([i for i, _ in ends[1:]], [link.score for link in links], 10, colours or None)
    scores.set(xlabel=f"{document.languages[0]} line", ylim=(-0.03, 1.03), title="Confidence")
    return figure


def write_review(documents: Sequence[Document], stream: TextIO) -> None:
    shown = [
        {
            "document": document,
            "plot": plot_path(document) if index < _DOCUMENTS_PLOTTED else None,
            "directions": _directions(document),
        }
        for index, document in enumerate(documents)
    ]
    as_json = json.dumps([_for_the_editor(document) for document in documents], ensure_ascii=False)
    name = documents[0].id[:80] + (f" and {len(documents) - 1} more" if len(documents) > 1 else "")
    values = {
        "name": name,
        "shown": shown,
        "doubtful_below": DOUBTFUL_BELOW,
        # With no `<`, no text can end the script element that holds it.
        "data": Markup(as_json.replace("<", "\\u003c")),
        "key": xxhash.xxh3_128_hexdigest(as_json.encode(errors="replace")),
        "version": version("nearkin"),
    }
    stream.write(render("review.html", title=f"{name}: alignment review", **values))


def _directions(document: Document) -> list[str]:
    return ["rtl" if is_right_to_left(" ".join(side[:200])) else "ltr" for side in (document.source, document.target)]


def _for_the_editor(document: Document) -> dict[str, Any]:
    row = as_row(document)
    sides, links = [row.pop(code) for code in document.languages], row.pop("links")
    return {
        "id": document.id,
        "otherFields": _as_text(row),
        "languages": document.languages,
        "directions": _directions(document),
        "sides": sides,
        "links": [
            {"sides": [link.pop(code) for code in document.languages]}
            | {name: link.pop(name) for name in OF_A_LINK if name in link}
            | ({"others": _as_text(link)} if link else {})
            for link in links
        ],
    }


def _as_text(fields: dict[str, Any]) -> str:
    """JavaScript would round a large number in a field that the page only passes on."""
    return json.dumps(fields, ensure_ascii=False, default=str)[1:-1]
