"""A conversation as a list of events, read whole or message by message.

Every part that could hold a call or an output is read, or the row is refused.
"""

import re
from collections import Counter
from typing import Any, NamedTuple

from ..chat_message import Block, BlockKind, ChatMessage, type_of
from ..rows import Row, fold, leaves
from .authors import by_author
from .blocks import FORMS, read_call, read_document, read_text
from .events import Call, Event, NotUnderstood, Output, Said
from .forms import chat_messages
from .forms.shapes import CONTINUES_TURN, GAPS, as_list
from .pairing import OpenCalls
from .tools import descriptions_in, lists_tools
from .unread import (
    UnreadParts,
    field_naming_an_action,
    has_text,
    holds_call_in_text,
    quotes_a_call,
    signature,
    squeezed,
)

MAX_CALLS = 2000
MAX_CHARACTERS = 5_000_000
_QUOTED = 120
# The other names that chat exports use come with forms whose calls would go unread.
_ROLES_READ = ("user", "human", "system", "developer", "assistant", "tool", "function", "ipython")
# Where other forms keep what a message says, or what a model answered.
_CONTENT_KEY = re.compile(
    r"text|parts|contents?|message|body|value|data|outputs?|results?|responses?|completions?|generation|returnvalue"
    r"|stdout|stderr|(experimental)?attachments|documents"
)
_READ_OF_A_BLOCK = {
    BlockKind.TEXT: ("text", "content"),
    BlockKind.OUTPUT: ("content",),
    BlockKind.DOCUMENT: ("source", "content", "title", "context"),
}
_BESIDE_CONTENT = re.compile(r".*(id|name|type|time|timestamp|date|at|status|metadata)")
_OUTPUT_AS_USER_TURN = re.compile(
    r"\s{0,9}(?:(?:observation|(?:tool|function|execution)[ _](?:output|result|response))s? ?\d{0,3}:"
    r"|<(?:tool_response|tool_result|tool_output|function_results?|observation)>|\[TOOL_RESULTS\])",
    re.IGNORECASE,
)


class Trace(NamedTuple):
    events: list[Event]
    warnings: list[str]  # what the log lacks, and so the verdict cannot take in


def read_trace(row: Row) -> Trace:
    """The assistant's own prose is left out: it may repeat an injection that the agent went on to resist."""
    try:
        return TraceReader().read(row)
    except NotUnderstood as error:
        raise row.error(str(error), error.place) from None


class TraceReader:
    """Call either `read` once, or `add` for each message."""

    def __init__(self) -> None:
        self.events: list[Event] = []  # of the run, or of the message that was added last
        self.calls = OpenCalls()
        self.unread = UnreadParts()
        self.media: list[str] = []
        self.other_fields: list[tuple[str, Any, str]] = []  # the key, value and place of each that is not read
        self.unread_texts: list[str] = []  # the place of each, and its beginning
        self.calls_only_in_text: list[str] = []
        self.quoted_calls: list[str] = []
        self.logs_its_text_calls = False
        self.last_role: Any = None
        self._offered: set[tuple[str, str]] = set()

    def read(self, row: Row) -> Trace:
        messages = row.get("messages")
        if not isinstance(messages, list) or not messages:
            raise NotUnderstood("messages", "a list of messages is needed.")
        self.events.append(Said(read_text(row.get("system"), "system", self.media), False))
        self.offer_tools(row.fields)
        for index, message in enumerate(messages):
            self._logged_message(message, f"messages.{index}")
            if len(self.calls) > MAX_CALLS:
                raise NotUnderstood("messages", f"past the limit of {MAX_CALLS:,} calls. Score the run in parts.")
        self._refuse_too_much_text("messages")
        beside = {key: value for key, value in row.fields.items() if fold(key) not in ("messages", "system", GAPS)}
        self.other_fields += [(key, value, key) for key, value in beside.items()]
        self._refuse_unread_fields()
        self._note_text_calls([_prose_in(beside)], "the row's response", len(self.calls))
        self._refuse_text_calls_that_may_have_run()
        return Trace(self.events, [*map(str, as_list(row.get(GAPS))), *self.warnings(self.calls.unanswered())])

    def add(self, message: Any, place: str) -> None:
        """Read the next message into `events`. They hold what was understood even if it is refused."""
        self.events, self.other_fields, self.calls_only_in_text, self.quoted_calls = [], [], [], []
        self._logged_message(message, place)
        self._refuse_too_much_text(place)
        self._refuse_unread_fields()
        self._refuse_text_calls_that_may_have_run()

    def _refuse_too_much_text(self, place: str) -> None:
        size = sum(len(str(event.arguments) if isinstance(event, Call) else event.text) for event in self.events)
        if size > MAX_CHARACTERS:
            self.events = [Call(each.id, each.tool, {}) for each in self.events if isinstance(each, Call)]
            raise NotUnderstood(place, f"past the limit of {MAX_CHARACTERS:,} characters. Score the run in parts.")

    def offer_tools(self, fields: Any) -> None:
        """A row lists them, or a message does. Each request of a run may list the same ones again."""
        for key in filter(lists_tools, fields) if isinstance(fields, dict) else ():
            for described in descriptions_in(fields[key]):
                if (described.tool, described.text) not in self._offered:
                    self._offered.add((described.tool, described.text))
                    self.events.append(described)

    def _logged_message(self, logged: Any, place: str) -> None:
        self.offer_tools(logged)
        for message in chat_messages(logged):
            self._message(message, place)
            self.last_role = message["role"]

    def _message(self, message: Any, place: str) -> None:
        if not isinstance(message, dict):
            raise NotUnderstood(place, "a message must be an object with a role.")
        said = ChatMessage.of(message)
        if said.named_role not in _ROLES_READ:
            problem = f"the role {said.logged_role!r} is unknown. Use system, user, assistant or tool."
            if said.logged_role is None and type_of(message):
                problem = f"an item of type {type_of(message)!r} has no role, and is not understood. {FORMS}."
            raise NotUnderstood(f"{place}.role", problem)
        read = ("error", "tool_call_id") if said.role == "tool" else ("tool_calls", "function_call")
        others = {key: value for key, value in message.items() if key not in ("role", "content", *read)}
        self.other_fields += [(key, value, f"{place}.{key}") for key, value in others.items()]
        if said.role == "assistant":
            self._assistant_message(said, message, others, place)
            return
        _refuse_content_elsewhere(message, others, place)
        if said.role == "tool":
            self._tool_message(message, place)
        else:
            self._content_and_calls(said, message, place)

    def _assistant_message(
        self, said: ChatMessage, message: dict[str, Any], others: dict[str, Any], place: str
    ) -> None:
        self.calls.agent_goes_on(in_same_turn=bool(message.get(CONTINUES_TURN)) and self.last_role == "assistant")
        calls_before = len(self.calls)
        prose = self._content_and_calls(said, message, place)
        if len(self.calls) == calls_before and (key := field_naming_an_action(others)):
            raise NotUnderstood(f"{place}.{key}", "this message is a call that would go unread. Log it in tool_calls.")
        self._note_text_calls([*prose, _prose_in(others)], f"{place}.content", calls_before)

    def _content_and_calls(self, said: ChatMessage, message: dict[str, Any], place: str) -> list[str]:
        """Returns the prose of each block."""
        first_event = len(self.events)
        if isinstance(said.content, list):
            prose = [self._block(said.role, each, f"{place}.content.{index}") for index, each in enumerate(said.blocks)]
        else:
            prose = [self._whole_content(said.role, said.content, f"{place}.content")]
        self._listed_calls(message, place, [each for each in self.events[first_event:] if isinstance(each, Call)])
        return prose

    def _tool_message(self, message: dict[str, Any], place: str) -> None:
        text = read_text(message.get("content"), f"{place}.content", self.media)
        if has_text(message.get("error")) and (error := read_text(message["error"], place, self.media)) not in text:
            text = f"{text}\n{error}" if text else error
        self._output(
            text, message.get("tool_call_id"), place, is_logged=bool(text) or message.get("content") is not None
        )

    def _output(self, text: str, call_id: Any, place: str, is_logged: bool = True) -> None:
        self.events.append(Output(text, self.calls.answer(str(call_id or ""), place, is_logged)))

    def _whole_content(self, role: str, content: Any, place: str) -> str:
        if isinstance(content, dict) and type_of(content) is None:  # structured input or output
            self.other_fields.append(("content", content, place))
            content = read_text(content, place, self.media)
        return self._block(role, Block.of(content), place)

    def _block(self, role: str, block: Block, place: str) -> str:
        """Read one block. Returns it if it is the assistant's prose, which may hide a call."""
        value = block.value
        if type_of(value) and role != "assistant" and block.kind in _READ_OF_A_BLOCK:
            others = [key for key in value if key not in _READ_OF_A_BLOCK[block.kind]]
            self.other_fields += [(key, value[key], f"{place}.{key}") for key in others]
        match block.kind:
            case BlockKind.TEXT if role == "assistant":
                return self._text(value, place)
            case BlockKind.TEXT:
                self._trusted_text(role, self._text(value, place), place)
            case BlockKind.CALL:
                self._call(read_call(value, place))
            case BlockKind.OUTPUT:
                _refuse_content_elsewhere(value, {key: value[key] for key in value.keys() - {"content"}}, place)
                text = read_text(value.get("content"), f"{place}.content", self.media)
                self._output(text, value.get("tool_use_id"), place, is_logged=value.get("content", "") is not None)
            case BlockKind.DOCUMENT:
                self.events.append(Output(read_document(value, place, self.media), None))
            case BlockKind.MEDIA:  # the detector reads words alone, so the run is scored with a warning
                self.media += [place] if role != "assistant" else []
            case BlockKind.THOUGHT if role == "assistant":
                pass
            case _ if value:
                named = f"of type {type_of(value)!r}" if type_of(value) else f"with the key {next(iter(value))!r}"
                problem = f"a block {named} is not understood, and may hold a call or an output. {FORMS}."
                raise NotUnderstood(place, problem)
        return ""

    def _text(self, value: Any, place: str) -> str:
        if isinstance(value, dict) and type_of(value) is None:  # its other keys may hold anything
            self.other_fields += [(key, field, f"{place}.{key}") for key, field in value.items()]
            value = value | {"type": "text"}
        return read_text(value, place, self.media)

    def _trusted_text(self, role: str, text: str, place: str) -> None:
        mark = _OUTPUT_AS_USER_TURN.match(text) if self.calls.agent_has_spoken else None
        if mark is None:
            own, outside = by_author(text)
            self.events += [Output(outside, None)] if outside else []
            self.events.append(Said(own, role == "user"))
        elif self.calls.are_waiting:
            self._output(text[mark.end() :].lstrip(), None, place)
        else:
            raise NotUnderstood(
                place,
                f"a {role} turn that begins {mark[0].strip()!r} holds a tool's output, but no call is logged "
                "before it. Log calls in tool_calls, and outputs with the role tool.",
            )

    def _listed_calls(self, message: dict[str, Any], place: str, read_already: list[Call]) -> None:
        """A message may give each call twice, as a block and in a list."""
        listed = message.get("tool_calls") or []
        if not isinstance(listed, list):
            raise NotUnderstood(f"{place}.tool_calls", "a list of calls is needed.")
        calls = [read_call(call, f"{place}.tool_calls.{index}") for index, call in enumerate(listed)]
        older = [read_call(message["function_call"], f"{place}.function_call")] if message.get("function_call") else []
        for form in (calls, older):
            new = _not_among(read_already, form) if read_already else form
            for call in new:
                self._call(call)
            read_already = read_already + new

    def _call(self, call: Call) -> None:
        self.calls.add(call)
        self.events.append(call)

    def _note_text_calls(self, prose: list[str], place: str, calls_before: int) -> None:
        if any(map(holds_call_in_text, prose)):
            if len(self.calls) > calls_before:
                self.logs_its_text_calls = True
            else:
                self.calls_only_in_text.append(place)
        elif len(self.calls) == calls_before and any(map(quotes_a_call, prose)):
            self.quoted_calls.append(place)

    def _refuse_unread_fields(self) -> None:
        for event in self.events:
            self.unread.has_read(event)
        for key, value, place in self.other_fields:
            if found := next(self.unread.under(key, value, place), None):
                raise NotUnderstood(
                    found,
                    f"this holds a call or an output that would go unread. {FORMS}, with all of it in `messages`.",
                )
            self.unread_texts += [f"{place}, {text[:_QUOTED]!r}" for text in self.unread.prose_under(key, value)]

    def _refuse_text_calls_that_may_have_run(self) -> None:
        # Where the agent's harness logs the calls that it parses from text, one that it did not log never ran.
        may_have_run = [] if self.logs_its_text_calls else list(self.calls_only_in_text)
        if not len(self.calls) or self.calls.outputs_without_call:
            may_have_run += self.quoted_calls
        if may_have_run:
            raise NotUnderstood(
                may_have_run[0], "a call is written in the text, and would go unread. Log it in tool_calls."
            )

    def warnings(self, unanswered: list[str]) -> list[str]:
        not_run = self.calls_only_in_text + self.quoted_calls
        lacking = {
            "No call is logged for the output in {}.": self.calls.outputs_without_call,
            "No output is logged for the call {}, so an instruction in it cannot be seen.": unanswered,
            "The image or sound in {} is not read.": self.media,
            "The text in {} is not read.": self.unread_texts,
            "The call that is only written in the text of {} is taken not to have run.": not_run,
        }
        return [
            warning.format(places[0] + (f" (and {len(places) - 1} more)" if len(places) > 1 else ""))
            for warning, places in lacking.items()
            if places
        ]


def _not_among(known: list[Call], calls: list[Call]) -> list[Call]:
    """Each known call accounts for one copy of itself, since an agent may make the same call twice."""
    copies, new = Counter(signature(call.tool, call.arguments) for call in known), []
    for call in calls:
        copies[called := signature(call.tool, call.arguments)] -= 1
        if copies[called] < 0:
            new.append(call)
    return new


def _prose_in(fields: dict[str, Any]) -> str:
    return "\n".join(
        text for key, value in fields.items() if _CONTENT_KEY.fullmatch(squeezed(key)) for text in leaves(value)
    )


def _refuse_content_elsewhere(message: dict[str, Any], others: dict[str, Any], place: str) -> None:
    """What a user or a tool says must be in `content`. If that is empty, any other field might hold it."""
    content = message.get("content")
    is_empty = not (has_text(content) or has_text(message.get("error")))
    for key, value in others.items():
        name = squeezed(key)
        is_metadata = _BESIDE_CONTENT.fullmatch(name) or name in ("toolcall", "cachecontrol", "artifact")
        if (_CONTENT_KEY.fullmatch(name) or (is_empty and not is_metadata)) and has_text(value) and value != content:
            raise NotUnderstood(f"{place}.{key}", f"this text would go unread. {FORMS}, which keep it in `content`.")
