"""`nearkin.json`: what a stored folder is, the version of its format, and the checksums of its weights."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from .atomic import write_text
from .migrations import current_manifest

MANIFEST = "nearkin.json"
# Each format has a version of its own, so that a change to one leaves the others readable by older releases.
FORMAT_VERSIONS = {
    "run": 4,
    "text encoder": 3,
    "plan encoder": 3,
    "detector": 3,
    "link model": 1,
    "database": 2,
    "prepared pairs": 1,
}


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Copy the folder again.") from error


def write_manifest(folder: Path, kind: str, **fields: Any) -> None:
    write_json(folder / MANIFEST, {"kind": kind, "format_version": FORMAT_VERSIONS[kind], **fields})


def read_manifest(folder: Path, *kinds: str) -> dict[str, Any]:
    """The manifest of a folder that must be of one of `kinds`."""
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is no {kinds[0]} folder: {cause}. Name one that nearkin wrote.")
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("checksums", {}), dict):
        raise InputError(f"{folder / MANIFEST} is damaged. Copy the folder again.")
    if (kind := manifest.get("kind")) not in kinds:
        remedy = f"Its model, if it shipped, is {folder / 'final'}." if kind == "run" else "Name another folder."
        raise InputError(f"{folder} holds a {kind}, where a {kinds[0]} is needed. {remedy}")
    require_known_version(folder, kind, manifest.get("format_version"))
    return current_manifest(manifest)


def require_known_version(path: Path, kind: str, version: object) -> None:
    if not isinstance(version, int) or version > FORMAT_VERSIONS[kind]:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSIONS[kind]}. "
            "A newer nearkin wrote it: upgrade to open it."
        )


def record_checksums(folder: Path) -> None:
    """Add the SHA-256 of each file of weights to a model's manifest. Call this after the last of them is written."""
    files = sorted(folder.rglob("*.safetensors"))
    checksums = {file.relative_to(folder).as_posix(): sha256_of(file) for file in files}
    write_json(folder / MANIFEST, read_json(folder / MANIFEST) | {"checksums": checksums})


def require_checksums(folder: Path, manifest: dict[str, Any]) -> None:
    for name, checksum in manifest["checksums"].items():
        file = folder / name
        if not file.is_file():
            raise InputError(f"{folder} is damaged: {name} is missing. Copy the folder again.")
        if sha256_of(file) != checksum:
            raise InputError(
                f"{folder} is damaged: {name} does not match its checksum. Copy the folder again. If you changed "
                f"the weights on purpose, remove `checksums` from {MANIFEST}."
            )


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
