"""Rows of JSON Lines, and their validation, with errors that name the file, the row and the field."""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from ..errors import InputError
from .paths import format_suffix
from .text import DEFAULT_ENCODING, MAX_LINE_CHARACTERS, explain_read_errors, open_text, require_encoding, scan_lines

Model = TypeVar("Model", bound=BaseModel)
# An escaped backslash, a whole surrogate pair, or half of one.
_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2})")
_PROSE = re.compile(r"\w\S*\s+\S+\s+\S*\w|[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{6}")


@dataclass(slots=True)
class Row:
    """A row and its place. `number` counts from 1, and is the line number in a text file."""

    source: str
    number: int
    fields: dict[str, Any]
    as_written: str | tuple[Any, ...] | None = None  # its text in CSV or TSV, or its values in a workbook

    def error(self, problem: str, field: str | None = None) -> InputError:
        return InputError(f"{self.source}, row {self.number}{f', field {field}' if field else ''}: {problem}")

    def get(self, name: str, default: Any = None) -> Any:
        """The field of this name, in any letter case."""
        if name in self.fields:
            return self.fields[name]
        return next((value for key, value in self.fields.items() if fold(key) == fold(name)), default)

    def has(self, name: str) -> bool:
        return self.get(name, self) is not self

    def parse(self, model: type[Model], field: str | None = None) -> Model:
        """Validate the whole row, or one field of it."""
        try:
            return model.model_validate(self.get(field) if field else {fold(k): v for k, v in self.fields.items()})
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, [field, *first["loc"]] if field else first["loc"]))
            if first["type"] == "missing":
                problem = f"missing. Add it; the fields found are {', '.join(first['input']) or 'none'}."
            elif first["type"] == "value_error":
                problem = first["msg"].removeprefix("Value error, ")
            else:
                problem = f"{first['msg']}, but it is {reprlib.repr(first['input'])}. Correct or remove the row."
            raise self.error(problem, place) from error


def fold(name: str) -> str:
    """`Parent ID` is `parent_id`."""
    return name.strip().casefold().replace(" ", "_")


def mend_surrogates(json_text: str) -> str:
    """Half of a surrogate pair, as a logger leaves when it cuts an emoji, becomes U+FFFD. Parsers fail on it."""
    if "\\ud" not in json_text and "\\uD" not in json_text:
        return json_text
    return _ESCAPE.sub(lambda found: "\\ufffd" if found["half"] else found[0], json_text)


def parse_json(text: str) -> Any:
    """Raises ValueError, also for nesting deeper than 200."""
    return from_json(mend_surrogates(text))


def scan_json_rows(
    path: Path, encoding: str = DEFAULT_ENCODING, list_field: str | None = None
) -> Iterator[Row | InputError]:
    """Each row of a JSON Lines file, or of a `.json` file that holds one object or an array of them.

    A broken row comes as its error, so that a caller may go on. So does a file that cannot be read any further.
    With `list_field`, a row may be an array, which becomes the field of that name.
    """
    require_encoding(encoding)
    try:
        if format_suffix(path) == ".json" and (values := _whole_json(path, encoding)) is not None:
            yield from (_as_row(path, number, value, list_field) for number, value in enumerate(values, start=1))
            return
        yield from _rows_of_lines(scan_lines(path, encoding), path, list_field)
    except InputError as error:
        yield error


def _rows_of_lines(
    lines: Iterable[str | InputError], source: object, list_field: str | None = None
) -> Iterator[Row | InputError]:
    for number, line in enumerate(lines, start=1):
        if isinstance(line, InputError):
            yield line
        elif line.strip():
            yield row_of_line(source, number, line, list_field)


def row_of_line(source: object, number: int, line: str, list_field: str | None) -> Row | InputError:
    try:
        return _as_row(source, number, parse_json(line), list_field)
    except ValueError as error:
        return Row(str(source), number, {}).error(f"not valid JSON ({error}). Each line must be one JSON object.")


def read_json_rows(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[Row]:
    for row in scan_json_rows(path, encoding):
        if isinstance(row, InputError):
            raise row
        yield row


def _whole_json(path: Path, encoding: str) -> list[Any] | None:
    """The values of a file that is one JSON document, or None if it is JSON Lines under the name `.json`."""
    with explain_read_errors(path), open_text(path, encoding) as stream:
        text = stream.read(MAX_LINE_CHARACTERS + 1)
    try:
        value = parse_json(text)
    except ValueError as error:
        if not text.strip() or _is_json(text.lstrip().partition("\n")[0]):
            return None
        if len(text) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}: past the limit of {MAX_LINE_CHARACTERS:,} characters for one JSON document. Use JSON Lines."
            ) from error
        raise InputError(f"{path}: not valid JSON ({error}). Check that the file is whole.") from error
    return value if isinstance(value, list) else [value]


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def _as_row(source: object, number: int, value: Any, list_field: str | None) -> Row | InputError:
    if isinstance(value, list) and list_field:
        value = {list_field: value}
    if isinstance(value, dict):
        return Row(str(source), number, value)
    return Row(str(source), number, {}).error(f"{reprlib.repr(value)} is no JSON object. Write one object a line.")


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers inside a value, such as a call's arguments, in their order."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
        elif value is not None and not isinstance(value, bool):
            yield str(int(value) if isinstance(value, float) and value.is_integer() else value)


def prose_in(value: Any, is_passed_over: Callable[[str, Any], bool]) -> Iterator[tuple[str, str]]:
    """Each text of three words or more, which is no id, name or code, with the nearest key above it."""
    waiting = [("", value)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict | list):
            parts = value.items() if isinstance(value, dict) else [(key, each) for each in value]
            waiting += reversed([part for part in parts if part[1] and not is_passed_over(*part)])
        elif isinstance(value, str) and _PROSE.search(value.strip()[:200]):
            yield key, value
