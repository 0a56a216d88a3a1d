"""The page that shows how conversations move between states."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from ..conversations.flows.summary import StateSummary
from .page import BLUE, GREY, ORANGE, render

_BOX_WIDTH, _BOX_HEIGHT, _COLUMN_GAP, _ROW_GAP, _MARGIN = 350, 62, 230, 16, 130
_LETTERS_A_LINE = 44
DRAWN_FROM = 0.15
_COLOURS = (BLUE, ORANGE, "#2b8a4b", GREY)


class _Box(NamedTuple):
    state: StateSummary
    left: float
    top: float
    colour: str
    lines: list[str]


class _Arrow(NamedTuple):
    start: _Box
    end: _Box
    share: float
    path: str
    width: float
    is_main: bool  # the others show only while their state is pointed at


def write_flows(states: Sequence[StateSummary], conversations: int, messages: int, stream: TextIO) -> None:
    """Each role has a column, in which states stand in the order in which conversations reach them."""
    roles = list(dict.fromkeys(state.role for state in states))
    columns = [[state for state in states if state.role == role] for role in roles]
    height = max(map(len, columns)) * (_BOX_HEIGHT + _ROW_GAP)
    boxes = {
        state.number: _Box(
            state,
            left=_MARGIN + place * (_BOX_WIDTH + _COLUMN_GAP),
            top=(row + 0.5) * height / len(column) - _BOX_HEIGHT / 2,
            colour=_COLOURS[place % len(_COLOURS)],
            lines=textwrap.wrap(
                " ".join(state.typical[0][:300].split()), _LETTERS_A_LINE, max_lines=2, placeholder="…"
            ),
        )
        for place, column in enumerate(columns)
        for row, state in enumerate(column)
    }
    page = render(
        "flows.html",
        title="How the conversations go",
        states=states,
        boxes=list(boxes.values()),
        arrows=list(_arrows(boxes)),
        size=(2 * _MARGIN + len(columns) * (_BOX_WIDTH + _COLUMN_GAP) - _COLUMN_GAP, height),
        box_size=(_BOX_WIDTH, _BOX_HEIGHT),
        drawn_from=DRAWN_FROM,
        conversations=conversations,
        messages=messages,
    )
    stream.write(page)


def _arrows(boxes: dict[int, _Box]) -> Iterator[_Arrow]:
    largest = max(box.state.share for box in boxes.values())
    for box in boxes.values():
        for rank, (number, share) in enumerate(box.state.goes_to):
            is_main = share >= DRAWN_FROM or (rank == 0 and share > box.state.ends)
            width = 1 + 7 * share * box.state.share / largest
            yield _Arrow(box, boxes[number], share, _path(box, boxes[number]), round(width, 1), is_main)


def _path(start: _Box, end: _Box) -> str:
    """Arrows leave from the lower part of a box, and arrive at the upper part."""
    from_y, to_y = start.top + 0.7 * _BOX_HEIGHT, end.top + 0.3 * _BOX_HEIGHT
    if start.left == end.left:  # on the outer side, in a bow that is wider the further it goes
        outward = -1 if start.left == _MARGIN else 1
        from_x = to_x = start.left + _BOX_WIDTH * (outward > 0)
        bends = [from_x + outward * min(40 + abs(to_y - from_y) / 5, _MARGIN)] * 2
    else:
        from_x, to_x = (box.left + _BOX_WIDTH * (box.left < other.left) for box, other in ((start, end), (end, start)))
        bends = [(from_x + to_x) / 2] * 2
    return f"M{from_x:.0f},{from_y:.0f} C{bends[0]:.0f},{from_y:.0f} {bends[1]:.0f},{to_y:.0f} {to_x:.0f},{to_y:.0f}"
