"""Paths, globs and folders as users name them."""

import glob
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

import xxhash

from ..errors import InputError
from .text import explain_read_errors

log = logging.getLogger(__name__)

PathSpec = str | Path | Sequence[str | Path]
_NAMED_OF_A_TYPE = 20
RECORDS = ".nearkin"  # in a folder of aligned documents
_CLUTTER = re.compile(rf"\.DS_Store|\._.*|__MACOSX|{re.escape(RECORDS)}")  # macOS adds the first three to every folder


def as_list(spec: PathSpec) -> list[str]:
    return [str(entry) for entry in (spec if isinstance(spec, list | tuple) else [spec])]


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format: `.jsonl` for `Rows.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def find_files(spec: PathSpec, suffixes: Sequence[str] = (".jsonl",)) -> list[Path]:
    """The files that paths, globs and folders name. A folder gives the files below it that have one of `suffixes`."""
    files: list[Path] = []
    for entry in as_list(spec):
        named = Path(entry).expanduser()
        matches = [named] if named.exists() else _matches(named)
        if not matches:
            raise InputError(f"{entry}: no such file. Check the path; a relative one starts from {Path.cwd()}.")
        for match in matches:
            files += _files_below(match, suffixes) if match.is_dir() else [match]
    if not files:
        raise InputError("The list of files is empty. Name at least one.")
    distinct: dict[Path, Path] = {}
    for file in files:
        distinct.setdefault(file.resolve(), file)
    return list(distinct.values())


def _matches(pattern: Path) -> list[Path]:
    """The folders above it that exist are taken as they are spelt, since `corpus [v2]` is a pattern too."""
    above = next((folder for folder in pattern.parents if folder.is_dir()), Path())
    found = glob.glob(str(pattern.relative_to(above)), root_dir=above, recursive=True)  # noqa: PTH207
    return sorted(above / name for name in found)


def visible_files(folder: Path, without: Path | None = None) -> list[Path]:
    """The one walk of a user's folder. Links are followed, each file comes once, and what is left out is named."""
    found: dict[Path, Path] = {}  # by what each really is
    skipped: dict[str, list[Path]] = defaultdict(list)
    walked, waiting, unwanted = {folder.resolve()}, [folder], without and without.resolve()
    while waiting:
        with explain_read_errors(waiting[-1]):
            entries = sorted(waiting.pop().iterdir(), key=lambda entry: (entry.is_symlink(), entry))
        for entry in (each for each in entries if not _CLUTTER.fullmatch(each.name)):
            if entry.name.startswith("."):
                skipped["they are hidden"].append(entry)
            elif not (entry.is_dir() or entry.is_file()):
                skipped["they are broken links, or no files"].append(entry)
            elif (real := entry.resolve()) in walked or real in found:
                skipped["they are read under another name"].append(entry)
            elif real == unwanted:
                continue
            elif entry.is_dir():
                walked.add(real)
                waiting.insert(0 if entry.is_symlink() else len(waiting), entry)  # a folder's own name comes first
            else:
                found[real] = entry
    for reason, entries in skipped.items():
        name_skipped(folder, [entry.relative_to(folder) for entry in entries], reason)
    return sorted(found.values())


def _files_below(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    visible = visible_files(folder)
    files = [path for path in visible if format_suffix(path) in suffixes]
    if not files:
        raise InputError(f"{folder}: this folder holds no {' or '.join(suffixes)} file. Name the files themselves.")
    skipped = [path.relative_to(folder) for path in visible if format_suffix(path) not in suffixes]
    name_skipped(folder, skipped, f"they are not {' or '.join(suffixes)} files")
    return files


def name_skipped(where: object, files: Sequence[PurePath], reason: str) -> None:
    """Many files of one type, such as an export's pictures, are named by the first few and counted."""
    by_type: dict[str, list[str]] = defaultdict(list)
    for file in files:
        by_type[file.suffix.lower()].append(file.as_posix())
    named = []
    for names in by_type.values():
        shown, more = ", ".join(names[:_NAMED_OF_A_TYPE]), len(names) - _NAMED_OF_A_TYPE
        named.append(f"{shown} and {more:,} more like them" if more > 0 else shown)
    if named:
        log.warning("Files in %s that are skipped, because %s: %s", where, reason, ", ".join(named))


def distinct_names(files: Sequence[Path]) -> list[str]:
    """Each file's name, or where files share one, its path from the folder that holds them all."""
    namesakes: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        namesakes[file.name].append(file.absolute().parent)
    roots = {name: os.path.commonpath(folders) for name, folders in namesakes.items()}
    return [file.absolute().relative_to(roots[file.name]).as_posix() for file in files]


def fingerprint(files: Iterable[Path]) -> str:
    """A digest of the files' contents, whatever their names."""
    digest = xxhash.xxh3_128()
    for path in files:
        if not path.is_file():
            raise InputError(
                f"{path} is a pipe or a device, which can be read only once. A run reads its data again when it "
                "resumes, so save the data to a file and name that."
            )
        with path.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        digest.update(b"\0")
    return digest.hexdigest()


def digest_of(*values: object) -> str:
    """Of plain values, whose `repr` is the same in every process."""
    return xxhash.xxh3_128_hexdigest(ascii(values).encode())
