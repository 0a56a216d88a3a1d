"""What of a run may be shown on a page or a card that its user will share."""

import os
import re
from pathlib import Path
from typing import Any

WITHHELD = "(not shown)"
# Any other text may be a path, a prompt or a secret.
CHOICES = ("aligner", "center", "classes", "kind", "schedule", "start_from", "token_center")
_OF_A_CONFIG = "_target_ accelerator strategy precision require split match languages encoding".split()
_NAMES_A_SECRET = re.compile(r"secret|passw|credential|(^|_)(key|token|pin|note)$", re.IGNORECASE)
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_FOLDERS = re.compile(r"(?<![\w/:.<)])(?:~?/|[A-Za-z]:\\)(?:[^/\\\n\"',]{1,80}[/\\](?! ))+")


def is_from_environment(text: str) -> bool:
    """Short values, such as 1 and en, are in every environment."""
    return any(len(value) >= 6 and value in text for value in os.environ.values())


def is_hub_name(name: str) -> bool:
    return _HUB_NAME.fullmatch(name) is not None and not Path(name).exists() and not is_from_environment(name)


def without_folders(value: Any) -> Any:
    """
    >>> without_folders("Read /home/my data/runs/a.jsonl, and 3/4 of b.jsonl.")
    'Read a.jsonl, and 3/4 of b.jsonl.'
    """
    return _FOLDERS.sub("", value) if isinstance(value, str) else value


def public_settings(value: Any, path: tuple[str, ...] = ()) -> Any:
    """A config with its numbers, its choices and its models' Hub names."""
    if isinstance(value, dict):
        return {without_folders(key): public_settings(each, (*path, str(key))) for key, each in value.items()}
    if isinstance(value, list):
        return [public_settings(each, path) for each in value]
    if not isinstance(value, str):
        return WITHHELD if value is not None and _NAMES_A_SECRET.search(path[-1]) else value
    is_a_model = path in (("encoder", "name"), ("distil", "teacher")) and is_hub_name(value)
    return (
        value if is_a_model or (path[-1] in (*CHOICES, *_OF_A_CONFIG) and not is_from_environment(value)) else WITHHELD
    )
