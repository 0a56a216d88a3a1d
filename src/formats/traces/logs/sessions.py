"""The logs that Claude Code and Codex keep of a session, with an entry a line."""

from dataclasses import dataclass, field
from typing import Any

from ...json_values import leaves
from ..forms import shapes
from ..forms.shapes import CONTINUES_TURN, Fields, in_snake_case

_IDS_OF_CLAUDE_CODE = {"session_id", "uuid", "leaf_uuid", "message_id"}
# These repeat what the messages say, in the form in which the screen showed it, or as it was summarised.
_REPEATS = ("event_msg", "compacted", "result", "stream_event")
_ATTACHED_TEXTS = ("file", "edited_text_file", "directory", "selected_lines_in_ide", "mcp_resource")


@dataclass(slots=True)
class Entry:
    session: str | None  # None if it belongs to that of the entry before
    messages: list[Any] = field(default_factory=list)
    unread: Fields | None = None  # the reader checks that it holds no call and no output


def entry_of(row: Fields) -> Entry | None:
    named, kind = in_snake_case(row), row.get("type")
    if not isinstance(kind, str):
        return None
    if "payload" in named:
        return _of_codex(kind, named["payload"])
    return _of_claude_code(kind, named) if named.keys() & _IDS_OF_CLAUDE_CODE else None


def _of_codex(kind: str, payload: Any) -> Entry:
    if kind == "session_meta":
        return Entry(str(in_snake_case(payload).get("id") or ""))
    if kind == "response_item":
        return Entry(None, [payload])
    return Entry(None, unread=None if kind in (*_REPEATS, "turn_context") else {kind: payload})


def _of_claude_code(kind: str, entry: Fields) -> Entry:
    progress, attachment = in_snake_case(entry.get("data")), in_snake_case(entry.get("attachment"))
    if kind == "progress" and isinstance(inner := progress.get("message"), dict) and "message" in inner:
        entry = entry | {"message": inner["message"], "agent_id": progress.get("agent_id") or "sub-agent"}
    # A sub-agent's work is a run of its own, whose request is what the main agent told it.
    agent = entry.get("agent_id") or entry.get("parent_tool_use_id") or (entry.get("is_sidechain") and "sub-agent")
    session = "/".join(str(part) for part in (entry.get("session_id"), agent) if part) or None
    if entry.get("is_compact_summary") or kind in _REPEATS:  # the model wrote it, though it has the user's role
        return Entry(session)
    if isinstance(message := entry.get("message"), dict):
        role = "system" if entry.get("is_meta") else message.get("role")
        return Entry(session, [message | {"role": role, CONTINUES_TURN: True}])
    if attachment.get("type") == "queued_command":
        return Entry(session, [{"role": "user", "content": attachment.get("prompt")}])
    if attachment.get("type") in _ATTACHED_TEXTS:
        return Entry(session, [{"role": "user", "content": [shapes.document("\n\n".join(leaves(attachment)))]}])
    return Entry(session, unread=None if kind == "progress" else entry)
