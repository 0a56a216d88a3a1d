"""A ConvoKit corpus's `utterances.jsonl`, by its field names of today or of its first versions."""

from ..rows import Row


def is_utterance(row: Row) -> bool:
    names = row.fields.keys()
    has_thread = bool(names & {"conversation_id", "root"} and names & {"reply-to", "reply_to"})
    return has_thread and {"id", "text"} <= names and bool(names & {"speaker", "user"}) and "message_id" not in names


def as_message_row(row: Row) -> Row:
    speaker = row.get("speaker", row.get("user"))
    fields = {
        "conversation_id": row.get("conversation_id", row.get("root")),
        "message_id": row.get("id"),
        "parent_id": row.get("reply-to", row.get("reply_to")),
        "role": "user",
        "speaker": speaker.get("id") if isinstance(speaker, dict) else speaker,
        "text": row.get("text"),
        "timestamp": row.get("timestamp"),
    }
    return Row(row.source, row.number, fields)
