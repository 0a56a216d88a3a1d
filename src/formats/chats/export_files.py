"""The entries of an export, streamed out of its zips, folders and files."""

import gzip
import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

import ijson

from ...errors import InputError
from ..paths import find_files, format_suffix, name_skipped
from ..rows import Row, mend_surrogates
from ..tables import TABLE_SUFFIXES, read_table
from ..text import explain_read_errors, open_text
from . import chatgpt, claude, discord, librechat, message_lists, open_assistant, open_webui, telegram
from .conversation import Conversation
from .slack import DAY_FILE, DIRECTORY

MAX_UNZIPPED_BYTES = 16_000_000_000
MAX_ZIP_RATIO = 300  # for members above 50 MB; chat text shrinks about 10 times
MAX_ENTRY_CHARACTERS = 200_000_000
MAX_NESTING = 20_000
# The other members of a consumer export hold the account's data, and are never opened.
_CONVERSATIONS = re.compile(
    r"(.*/)?(conversations([-_ ]?\(?\d+\)?)?\.jsonl?(\.gz)?|conversations[^/]*\.zip)", re.IGNORECASE
)
_UTTERANCES = re.compile(r"(.*/)?utterances\.jsonl?")  # of ConvoKit, whose conversations.json holds no dialogue
_ELSE_IN_A_ZIP = [
    re.compile(rf"(.*/)?{name}") for name in (r"result\.json", r"[^./][^/]*\.jsonl(\.gz)?", r"[^./][^/]*\.zip")
]
_WRAPPERS = (["conversations", None], ["chats", "list", None], ["left_chats", "list", None])
_NOT_OF_THE_EXPORT = "only the conversations of an export are opened (unpack and name any other to import it)"
_GIVE_AN_EXPORT = "Give a chat export in JSON, or a .csv table with conversation_id, message_id, parent_id and text."
_FLAT_COLUMNS = ("conversation_id", "message_id", "text")
# To add a format, write a module with `is_entry` and `read`, and list it here.
_FORMATS = (chatgpt, claude, open_assistant, open_webui, librechat, telegram, discord, message_lists)


def export_rows(export: Path, encoding: str) -> Iterator[Row]:
    files = find_files(export, (*TABLE_SUFFIXES, ".zip"))
    if export.is_dir():
        chosen = _of_the_export([file.name for file in files], in_a_zip=False)
        of_an_export = [file for file in files if file.name in chosen]
        others = [file.relative_to(export) for file in files if file.name not in chosen]
        name_skipped(export, others if of_an_export else [], _NOT_OF_THE_EXPORT)
        files = of_an_export or files
    for file in files:
        if format_suffix(file) in (".mbox", ".eml"):  # mail is in any encoding, which is not what is wrong with it
            raise InputError(f"{file} is a mailbox or a mail, which nearkin does not read. {_GIVE_AN_EXPORT}")
        if format_suffix(file) in (".csv", ".tsv", ".parquet"):
            yield from read_table(file, _FLAT_COLUMNS, "Name the columns so.", encoding)
            continue
        with explain_read_errors(file):
            if format_suffix(file) == ".zip":
                with file.open("rb") as archive:
                    yield from _zipped_rows(archive, str(file), encoding, nested=False)
            else:
                with open_text(file, encoding) as stream:
                    yield from _json_rows(stream, str(file))


def _of_the_export(names: list[str], in_a_zip: bool) -> set[str]:
    """The files that hold its dialogue. None are known of a folder that is no export, so that all of it is read."""
    is_slack = any(name.endswith(("channels.json", "users.json")) for name in names)
    patterns = [_UTTERANCES, _CONVERSATIONS, *([DAY_FILE] if is_slack else []), *(_ELSE_IN_A_ZIP if in_a_zip else ())]
    found = ({name for name in names if pattern.fullmatch(name)} for pattern in patterns)
    chosen = next(filter(None, found), set())
    return chosen | set(filter(DIRECTORY.fullmatch, names)) if any(map(DAY_FILE.fullmatch, chosen)) else chosen


def _zipped_rows(file: IO[bytes], name: str, encoding: str, nested: bool) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(file) as archive:
            chosen = _of_the_export(archive.namelist(), in_a_zip=True)
            members = [each for each in archive.infolist() if each.filename in chosen]
            if not members:
                raise InputError(f"{name} holds no conversations.json or shard of it. Name a chat export.")
            others = [PurePosixPath(each.filename) for each in archive.infolist() if not each.is_dir()]
            others = [each for each in others if str(each) not in chosen and not each.name.startswith(".")]
            name_skipped(name, others, _NOT_OF_THE_EXPORT)
            swollen = any(each.file_size > max(MAX_ZIP_RATIO * each.compress_size, 50_000_000) for each in members)
            if swollen or sum(each.file_size for each in members) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"{name} is past the limit for a zip: {MAX_UNZIPPED_BYTES // 10**9} GB unpacked, and "
                    f"{MAX_ZIP_RATIO} times its packed size. If you trust it, unpack it and import the folder."
                )
            for member in sorted(members, key=lambda each: each.filename):
                with archive.open(member) as stream:
                    yield from _member_rows(stream, f"{name}/{member.filename}", encoding, nested)
    except (zipfile.BadZipFile, RuntimeError, LookupError) as error:
        raise InputError(f"{name} cannot be read as a zip ({error}). Download it again, or unpack it.") from error


def _member_rows(stream: IO[bytes], name: str, encoding: str, nested: bool) -> Iterator[Row]:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".zip" and nested:
        raise InputError(f"{name} lies within two other zips. Unpack them, and import the folder.")
    if suffix == ".zip":
        return _inner_zip_rows(stream, name, encoding)
    return _json_rows(
        gzip.open(stream, "rt", encoding=encoding) if suffix == ".gz" else io.TextIOWrapper(stream, encoding), name
    )


def _inner_zip_rows(stream: IO[bytes], name: str, encoding: str) -> Iterator[Row]:
    """From a copy, since each step back in a packed member would unpack it again from its start."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield from _zipped_rows(copy, name, encoding, nested=True)


class _Bytes:
    """The parser reads UTF-8. Counts what it has read since the last entry."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self.stream, self.name, self.since_entry = stream, name, 0
        self.beginning = ""

    def read(self, size: int) -> bytes:
        text = self.stream.read(size)
        while size and "\\" in text[-12:] and len(text) < 2 * size and (more := self.stream.read(12)):
            text += more
        self.beginning = self.beginning or text.lstrip()[:5]
        self.since_entry += len(text)
        if self.since_entry > MAX_ENTRY_CHARACTERS:
            raise InputError(
                f"{self.name}: an entry is past the limit of {MAX_ENTRY_CHARACTERS:,} characters. Remove it."
            )
        if "\0" in text:
            raise UnicodeError("it holds a NUL character")
        return mend_surrogates(text).encode()


def _json_rows(stream: TextIO, name: str) -> Iterator[Row]:
    source, number = _Bytes(stream, name), 0
    try:
        for number, entry in enumerate(_entries(source, name), start=1):
            source.since_entry = 0
            if not isinstance(entry, dict):
                raise Row(name, number, {}).error("this is no known chat export: its entries are not JSON objects.")
            yield Row(name, number, entry)
    except ijson.JSONError as error:
        if source.beginning[:1] not in "{[":
            kind = "a mailbox (mbox), which nearkin does not read" if source.beginning == "From " else "not JSON"
            raise InputError(f"{name} is {kind}. {_GIVE_AN_EXPORT}") from error
        cause = str(error.args[0] if error.args else error).splitlines()[0][:80]
        raise Row(name, number + 1, {}).error(
            f"the JSON is empty, cut short or broken ({cause}). Export it again."
        ) from error


def _entries(source: _Bytes, name: str) -> Iterator[Any]:
    """The items of a top-level array or of its list of chats, or else the top-level values. No recursion."""
    containers: list[Any] = []
    keys: list[Any] = []
    is_wrapper = False
    for event, value in ijson.basic_parse(source, multiple_values=True, buf_size=1 << 20):
        if event == "map_key":
            keys[-1] = value
            continue
        if event in ("start_map", "start_array"):
            if len(containers) == MAX_NESTING:
                raise InputError(f"{name}: nested past the limit of {MAX_NESTING:,} levels. Check the file.")
            containers.append({} if event == "start_map" else [])
            keys.append(None)
            continue
        if event in ("end_map", "end_array"):
            value = containers.pop()
            keys.pop()
        if not keys:
            if not is_wrapper and not isinstance(value, list):
                yield value
            is_wrapper = False
        elif keys == [None]:
            yield value
        elif keys in _WRAPPERS and isinstance(value, dict) and not {"from", "role"} & {*map(str.lower, value)}:
            is_wrapper = True  # and no ShareGPT row, whose turns have the same key
            yield value
        elif keys[-1] is None:
            containers[-1].append(value)
        else:
            containers[-1][keys[-1]] = value


def conversation_of(row: Row) -> Conversation | None:
    """None for an entry of no known kind, such as a folder in a ChatGPT export."""
    return next((kind.read(row) for kind in _FORMATS if kind.is_entry(row)), None)
