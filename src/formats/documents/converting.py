"""A corpus made fit for another format, with what that loses named, and the formats that are no single text."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...storage.atomic import UNENCODABLE
from ...storage.parts import note_as_written
from ..outputs import open_binary_output, open_binary_outputs
from .document import Document, Languages, Link, text_of_field
from .left_out import LeftOut
from .pair_tables import parquet_writer
from .parallel_texts import paths_for
from .spool import Spool
from .writers import link_columns, shared_languages, table_of

log = logging.getLogger(__name__)


def named_alike(documents: Sequence[Document], languages: Languages | None) -> Sequence[Document]:
    """Under one header, `en-GB` and `en-US` are both the `en` that was asked for, and all have one source."""
    first = documents[0].languages
    turned = (_turned(each) if each.languages == first[::-1] else each for each in documents)
    return Spool(each if languages is None else replace(each, languages=languages) for each in turned)


def _turned(document: Document) -> Document:
    links, confirmed = (
        [Link(b, a, score) for a, b, score in some] for some in (document.links or [], document.confirmed)
    )
    by_link: dict[str, Any] = {
        name: {key[::-1]: value for key, value in getattr(document, name).items()}
        for name in ("checks", "link_fields", "given_scores")
    }
    return Document(
        document.id,
        document.languages[::-1],
        document.target,
        document.source,
        links,
        document.extra,
        confirmed=confirmed,
        **by_link,
    )


def name_losses(documents: Sequence[Document], chosen: str) -> None:
    """Say what the format `chosen` has no place for."""
    if chosen in ("jsonl", "json", "html"):
        return
    left_out = LeftOut()
    for document in documents:
        fields = {name: value for name, value in document.extra.items() if name != document.id_field}
        if len(documents) > 1 and chosen not in ("tmx", "xliff", "links", "parquet"):
            fields["id"] = document.id
        for name, value in fields.items():
            left_out.add(f"documents' field {name!r}", text_of_field(name, value))
        for _, of_link in document.links_with_fields() if chosen in ("text", "links") else ():
            for name in of_link.keys() - ({"score"} if chosen == "links" else set()):
                left_out.add(f"links' field {name!r}", text_of_field(name, of_link[name]))
        written = [link for link in document.links or [] if not link.is_null or chosen not in ("text", "tmx", "xliff")]
        for side, sentences in enumerate((document.source, document.target)):
            for row in sorted(set(range(len(sentences))) - {row for link in written for row in link[:2][side]}):
                left_out.add("sentences that are in no pair", sentences[row])
    left_out.report(f"The format {chosen}")


def write_workbook(documents: Sequence[Document], path: Path) -> None:
    from ..workbook import sheet_writer

    with open_binary_output(path) as stream, sheet_writer(stream) as write:
        for row in table_of(documents):
            write(row)


def write_parquet(documents: Sequence[Document], path: Path) -> None:
    """The columns of `table_of`, with their types, and each link's `document`."""
    import pyarrow

    kinds = {name: _kind_of(types) for name, types in link_columns(documents).items()}
    kinds |= {name: float for name in ("score", "similarity") if name in kinds}
    languages, types = shared_languages(documents), {str: "string", float: "double", int: "int64", bool: "bool"}
    kinds = dict.fromkeys(languages, str) | kinds | {"document": str}
    schema = pyarrow.schema({name: types[kind] for name, kind in kinds.items()})
    with open_binary_output(path) as stream, parquet_writer(stream, schema) as write:
        for document in documents:
            for link, fields in document.links_with_fields():
                row = {"document": document.id, **fields, **dict(zip(languages, document.texts(link), strict=True))}
                write({name: _typed(name, row.get(name), kind) for name, kind in kinds.items()})


def _kind_of(types: set[type]) -> type:
    """Values of several types, and lists, become text."""
    types = types - {type(None)}
    return next((kind for kind in (bool, int, float) if types == {kind}), float if types == {int, float} else str)


def _typed(name: str, value: Any, kind: type) -> Any:
    if kind is int and value is not None and abs(value) >= 1 << 63:
        raise InputError(f"The {name} {value} is too large for a Parquet file's integers. Use another format.")
    if kind is str:
        return text_of_field(name, value).encode(errors=UNENCODABLE)
    return None if value is None else kind(value)


def write_parallel_texts(documents: Sequence[Document], path: Path) -> None:
    paths = paths_for(path, shared_languages(documents))
    with open_binary_outputs(paths) as streams:
        for pair in (each.texts(link) for each in documents for link in each.links or [] if not link.is_null):
            for stream, text in zip(streams, pair, strict=True):
                # Other tools end a line at more characters than CR and LF, which would shift one side.
                stream.write((" ".join(text.splitlines()) + "\n").encode(errors=UNENCODABLE))
    note_as_written(paths)
    nulls = sum(link.is_null for each in documents for link in each.links or [])
    log.info("Wrote %s and %s. Null links left out: %d", *paths, nulls)


FILE_WRITERS = {"xlsx": write_workbook, "parquet": write_parquet, "text": write_parallel_texts}
