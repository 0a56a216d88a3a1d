"""`nearkin.json`: what a stored folder is, and the version of its format."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from .atomic import write_text

MANIFEST = "nearkin.json"
FORMAT_VERSION = 1


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Copy the folder again.") from error


def write_manifest(folder: Path, kind: str, **fields: Any) -> None:
    write_json(folder / MANIFEST, {"kind": kind, "format_version": FORMAT_VERSION, **fields})


def read_manifest(folder: Path, *kinds: str) -> dict[str, Any]:
    """The manifest of a folder that must be of one of `kinds`."""
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is no {kinds[0]} folder: {cause}. Name one that nearkin wrote.")
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict):
        raise InputError(f"{folder / MANIFEST} is damaged. Copy the folder again.")
    require_known_version(folder, manifest.get("format_version"))
    if (kind := manifest.get("kind")) not in kinds:
        remedy = f"Its model, if it shipped, is {folder / 'final'}." if kind == "run" else "Name another folder."
        raise InputError(f"{folder} holds a {kind}, where a {kinds[0]} is needed. {remedy}")
    return manifest


def require_known_version(path: Path, version: object) -> None:
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "A newer nearkin wrote it: upgrade to open it."
        )
