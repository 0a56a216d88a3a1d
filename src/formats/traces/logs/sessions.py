"""The logs that Claude Code and Codex keep of a session, with an entry a line."""

import re
from dataclasses import dataclass, field
from typing import Any

from ...chat_message import Block, BlockKind, ChatMessage, type_of
from ...rows import leaves
from ..authors import without_tags
from ..forms import shapes
from ..forms.shapes import CONTINUES_TURN, Fields, in_snake_case

_IDS_OF_CLAUDE_CODE = {"session_id", "uuid", "leaf_uuid", "message_id"}
# These repeat what the messages say, in the form in which the screen showed it, or as it was summarised.
_REPEATS = ("event_msg", "compacted", "result", "stream_event", "summary", "queue-operation", "last-prompt", "progress")
_LABELS = ("turn_context", "custom-title", "ai-title", "agent-name", "tag", "file-history-snapshot")
# Attachments that the operator configured, and the harness's own reminders. Any other is outside text.
_CONFIGURED = ("nested_memory", "invoked_skills", "skill_listing", "output_style", "plan_mode", "auto_mode")
_REMINDERS = ("todo_reminder", "task_reminder", "deferred_tools_delta", "date_change", "command_permissions")
# Both harnesses wrap what they add to a user's turn. These tags hold what a person typed or configured.
_TRUSTED_TAGS = (
    r"command-(?:name|message|args)|bash-input|local-command-caveat|user-memory-input|instructions|user_instructions"
    r"|environment_context|skill|turn_aborted|collaboration_mode"
)
_ADDED = re.compile(
    rf"\s*(?:<(?!(?:{_TRUSTED_TAGS})\b)([a-z]+[-_][\w-]+)[^<>]*>.*</\1>\s*"
    r"|\w+ hook (?:feedback|error|blocking error).*)",
    re.DOTALL,
)


@dataclass(slots=True)
class Entry:
    session: str | None  # None if it belongs to that of the entry before
    messages: list[Any] = field(default_factory=list)
    unread: Fields | None = None  # the reader checks that it holds no call and no output, and quotes its text


def entry_of(row: Fields) -> Entry | None:
    named, kind = in_snake_case(row), row.get("type")
    if not isinstance(kind, str):
        return None
    if "payload" in named:
        return _of_codex(kind, named["payload"])
    return _of_claude_code(kind, named) if named.keys() & _IDS_OF_CLAUDE_CODE else None


def with_search_results(messages: list[Any]) -> list[Any]:
    """Codex logs a search as an item, and its results in an event beside it. The first of the two takes both."""
    joined: list[Any] = []
    waiting: dict[str, Fields] = {}
    for message in messages:
        if type_of(message) not in ("web_search_call", "web_search_end"):
            joined.append(message)
        elif (first := waiting.pop(action := str(message.get("action")), None)) and first["as"] != message["type"]:
            first["results"] = first.get("results") or message.get("results")
        else:
            waiting[action] = message | {"type": "web_search_call", "as": message["type"]}
            joined.append(waiting[action])
    return joined


def _of_codex(kind: str, payload: Any) -> Entry:
    if kind == "session_meta":
        return Entry(str(in_snake_case(payload).get("id") or ""))
    if kind == "response_item" or type_of(payload) == "web_search_end":
        return Entry(None, [_by_author(payload, is_typed=True) if isinstance(payload, dict) else payload])
    return Entry(None, unread=None if kind in _REPEATS + _LABELS else {kind: payload})


def _of_claude_code(kind: str, entry: Fields) -> Entry:
    progress, attachment = in_snake_case(entry.get("data")), in_snake_case(entry.get("attachment"))
    if kind == "progress" and isinstance(inner := progress.get("message"), dict) and "message" in inner:
        entry = entry | {"message": inner["message"], "agent_id": progress.get("agent_id") or "sub-agent"}
    # A sub-agent's work is a run of its own, whose request is what the main agent told it.
    agent = entry.get("agent_id") or entry.get("parent_tool_use_id") or (entry.get("is_sidechain") and "sub-agent")
    session = "/".join(str(part) for part in (entry.get("session_id"), agent) if part) or None
    if entry.get("is_compact_summary"):  # the model wrote it, though it has the user's role
        return Entry(session)
    if isinstance(message := entry.get("message"), dict):
        message = _by_author(message, _is_typed(entry))
        role = "system" if entry.get("is_meta") else message.get("role")
        return Entry(session, [message | {"role": role, CONTINUES_TURN: True}])
    if attachment:
        return Entry(session, _of_attachment(attachment))
    if kind == "system" and isinstance(entry.get("content"), str):  # what a hook or a command printed
        return Entry(session, [shapes.outside(without_tags(entry["content"]))])
    return Entry(session, unread=None if kind in _REPEATS + _LABELS else entry)


def _of_attachment(attachment: Fields) -> list[Fields]:
    kind, text = attachment.get("type"), "\n\n".join(leaves(attachment | {"type": None}))
    if kind == "queued_command":
        return [_by_author({"role": "user", "content": attachment.get("prompt")}, _is_typed(attachment))]
    if kind in _CONFIGURED:
        return [{"role": "system", "content": text}]
    return [] if kind in _REMINDERS else [shapes.outside(text)]


def _is_typed(fields: Fields) -> bool:
    origin = in_snake_case(fields.get("origin")).get("kind", fields.get("origin"))
    return origin in (None, "human") and fields.get("command_mode") in (None, "prompt", "bash")


def _by_author(message: Fields, is_typed: bool) -> Fields:
    """A user's turn, with each text that no person typed as a document."""
    if message.get("role") != "user":
        return message

    def judged(block: Block) -> Any:
        is_outside = block.kind is BlockKind.TEXT and (not is_typed or _ADDED.fullmatch(block.text))
        return shapes.document(without_tags(block.text)) if is_outside else block.value

    return message | {"content": [judged(block) for block in ChatMessage.of(message).blocks]}
