"""Any entry of an export as a conversation. Only dialogue and its speakers are taken: no field of an account."""

from ..rows import Row
from . import chatgpt, claude, discord, librechat, message_lists, open_assistant, open_webui, telegram
from .conversation import Conversation

# To add a format, write a module with `is_entry` and `read`, and list it here.
_FORMATS = (chatgpt, claude, open_assistant, open_webui, librechat, telegram, discord, message_lists)


def conversation_of(row: Row) -> Conversation | None:
    """None for an entry of no known kind, such as a folder in a ChatGPT export."""
    return next((kind.read(row) for kind in _FORMATS if kind.is_entry(row)), None)
