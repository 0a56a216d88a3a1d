"""The spans of one trace as one conversation. Each call of a model repeats much of what the one before was given."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import Any, Literal

from ...chat_message import ChatMessage
from ...rows import leaves
from ..authors import Copies
from ..events import NotUnderstood
from ..forms import shapes
from ..forms.shapes import Fields
from ..tools import lists_tools
from ..unread import signature
from .steps import Step, decoded, is_schema, steps_of

_FLAT_PROMPT = "A prompt is logged as one string, so the user's words in it cannot surely be told from outside text."
Kind = Literal["model", "tool", "retrieval", "other"]


@dataclass(slots=True)
class Span:
    trace: str
    start: Any  # it sorts as the time does, within a trace
    kind: Kind
    inputs: Any  # as they were logged
    outputs: Any
    tool: str = ""
    call_id: str | None = None
    offered: Any = None  # the tools that a model was offered, where the tracer logs them beside its input


def tools_offered(spans: list[Span]) -> list[Any]:
    """In whatever shapes they were logged."""
    offered = []
    for span in (span for span in spans if span.kind == "model"):
        given = decoded(span.inputs)
        if isinstance(given, dict):
            named = given | given["kwargs"] if isinstance(given.get("kwargs"), dict) else given
            offered += [value for key, value in named.items() if lists_tools(key)]
        offered += [span.offered, *(each["content"] for each in shapes.as_list(given) if is_schema(each))]
    return list(filter(None, offered))


def conversation_of(spans: list[Span], gaps: list[str]) -> list[Any] | None:
    """None for a trace in which no model and no tool was called. What the spans lack is added to `gaps`."""
    spans = sorted(spans, key=lambda span: str(span.start or "").zfill(32))
    if all(span.kind in ("other", "retrieval") for span in spans):
        return None
    models = [span for span in spans if span.kind == "model"]
    if any(not span.inputs and not span.outputs for span in models):
        raise NotUnderstood("", "a model's span holds no messages. Turn on the tracer's recording of content.")
    # Without a span of the model's, the request is in that of the agent, which begins first.
    speaking = models or [span for span in spans if span.kind == "other" and span.inputs][:1]
    if not speaking:
        raise NotUnderstood("", "no span holds the user's request. Export the spans of the model's calls too.")
    said = {id(span): [*steps_of(span.inputs, "user"), *steps_of(span.outputs, "assistant")] for span in speaking}
    by_models = _Conversation()
    for steps in said.values():
        by_models.extend(steps)
    whole, logged, copies = _Conversation(), _LoggedCalls(by_models.steps), Copies()
    for span in spans:
        if id(span) in said:
            if isinstance(decoded(span.inputs), str) and whole.messages and _FLAT_PROMPT not in gaps:
                gaps.append(_FLAT_PROMPT)
            whole.extend(said[id(span)], copies)
        elif span.kind != "other":
            text = "\n\n".join(leaves(decoded(span.outputs)))
            if span.kind == "retrieval":
                copies.note_said("\n".join(leaves(span.inputs)))
            copies.note_outside(text)
            whole.messages += logged.unlogged_parts(span) if span.kind == "tool" else [shapes.outside(text)]
    return whole.messages


class _LoggedCalls:
    """The calls in the models' spans, each of which a tool's span may log again."""

    def __init__(self, steps: list[Step]) -> None:
        self._calls = [step for step in steps if step.key[0] == "call"]
        self._answered = [step.id for step in steps if step.key[0] == "output"]
        self._claimed: set[int] = set()
        self._places: dict[tuple[str, str], deque[int]] = defaultdict(deque)
        for place, call in enumerate(self._calls):
            for key in (("id", call.id), ("tool", call.key[1]), ("arguments", call.key[2])):
                self._places[key].append(place)

    def unlogged_parts(self, span: Span) -> list[Fields]:
        """A tool's call and output, as far as no model's span holds them."""
        arguments = decoded(span.inputs)
        if isinstance(arguments, dict) and arguments.keys() == {"args", "kwargs"} and not arguments["args"]:
            arguments = arguments["kwargs"]
        place = self._claim(span, signature(span.tool, arguments)[1])
        call_id = span.call_id if place is None else self._calls[place].id
        answers = [] if span.outputs is None else [shapes.output(call_id, span.outputs)]
        if place is None:
            return [{"role": "assistant", "content": [shapes.call(call_id, span.tool, arguments), *answers]}]
        is_answered = call_id in self._answered if all(self._answered) else place < len(self._answered)
        return [{"role": "user", "content": answers}] if answers and not is_answered else []

    def _claim(self, span: Span, arguments: str) -> int | None:
        """Tracers name a tool's span as they like, such as `execute_tool search` or `tools.search`."""
        names = [span.tool, *re.split(r"[\s.:/]+", span.tool)[::-1]]
        keys = [("id", span.call_id), *(("tool", name) for name in names), ("arguments", arguments)]
        for places in (self._places[kind, str(value)] for kind, value in keys if value not in (None, "", "{}")):
            while places:
                if (place := places.popleft()) not in self._claimed:
                    self._claimed.add(place)
                    return place
        return None


class _Conversation:
    def __init__(self) -> None:
        self.messages: list[Any] = []
        self.steps: list[Step] = []
        self._ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._written: set[str] = set()

    def extend(self, steps: list[Step], copies: Copies | None = None) -> None:
        """Add those of one span's steps that no span before it held, less the `copies` in its prompts."""
        seen = Counter[tuple[str, ...]]()
        for step in steps:
            seen[step.key] += 1
            known = self._ids[step.key]
            if seen[step.key] <= len(known) and (not step.id or step.id in known or "" in known):
                continue
            known.append(step.id)
            self.steps.append(step)
            if step.key[0] == "call":
                self._written.update(leaves(step.message["content"][0].get("input")))
            # What an agent tells its sub-agent comes as a user's turn, and must not count as the user's wish.
            if step.key[0] == "user" and step.key[1] in self._written:
                continue
            is_prompt = step.key[0] in ("user", "system") and ChatMessage.of(step.message).text == step.key[1]
            own = {"content": copies.own_words(step.key[1])} if copies and is_prompt else {}
            self.messages.append(step.message | own if own else step.message)
