"""Options that several commands share, so that each has one name and one meaning."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..bounds import one_of, require
from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from ..formats.text import DEFAULT_ENCODING
from .terminal import open_results

Output = Annotated[Path | None, Option("--output", "-o", help="Write here in place of standard output.")]
Encoding = Annotated[str, Option(help="The encoding of the input.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the accelerator, if there is one.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
TextModel = Annotated[str, Option("--model", help="A Hub name, jisr, or a folder such as a run's final/.")]
Database = Annotated[Path, Option(help="The SQLite file of conversations.")]
Query = Annotated[str | None, Option(help="For a database of another schema: a SELECT that gives the message columns.")]
_BY_SUFFIX = ("tsv", "jsonl", "links", "tmx", "html", "csv", "json", "xlsx", "xliff", "parquet")
_FORMAT = Option(
    "--format", help=f"{', '.join(_BY_SUFFIX)}, text, which is two parallel files. Default: by -o's suffix."
)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of a parameter that is a dataclass as an option, and the command gets the dataclass."""
    own: Any = inspect.signature(command).parameters
    options: dict[str, inspect.Parameter] = {}
    groups = {
        name: inspect.signature(own[name].annotation).parameters for name in own if is_dataclass(own[name].annotation)
    }
    for name, parameter in own.items():
        options |= groups.get(name, {name: parameter})

    @wraps(command)
    def grouping(**given: Any) -> None:
        made = {name: own[name].annotation(*map(given.pop, fields)) for name, fields in groups.items()}
        command(**given, **made)

    grouping.__annotations__ = {name: each.annotation for name, each in options.items()}
    vars(grouping)["__signature__"] = inspect.Signature(
        [each.replace(kind=each.KEYWORD_ONLY) for each in options.values()]
    )
    return grouping


@dataclass
class Languages:
    src_lang: Annotated[str | None, Option(help="The source's language code, such as ar.")] = None
    tgt_lang: Annotated[str | None, Option(help="The target's language code, such as en.")] = None
    encoding: Encoding = DEFAULT_ENCODING

    @property
    def codes(self) -> tuple[str, str] | None:
        from ..formats.languages import require_language_pair

        if (self.src_lang is None) != (self.tgt_lang is None):
            raise InputError("Give both --src-lang and --tgt-lang.")
        return None if self.src_lang is None else require_language_pair(self.src_lang, self.tgt_lang)


@dataclass
class Sides(Languages):
    src_encoding: Annotated[str | None, Option(help="The source text's encoding. Default: --encoding.")] = None
    tgt_encoding: Annotated[str | None, Option(help="The target text's encoding. Default: --encoding.")] = None
    split: Annotated[bool, Option("--split", help="Cut running text into sentences, as is done for documents.")] = False

    def find(self, source: Path, target: Path | None, out_dir: Path | None = None) -> Any:
        from ..formats.documents.inputs import find_inputs
        from ..formats.documents.texts import Encodings

        encodings = Encodings(self.encoding, self.src_encoding, self.tgt_encoding)
        return find_inputs(source, target, self.codes, encodings, self.split, out_dir)


@dataclass
class CorpusOutput:
    """Where `align`, `mine` and `convert` write their documents, and in what format."""

    output: Output = None
    format: Annotated[str | None, _FORMAT] = None

    def __post_init__(self) -> None:
        self.format = self.format and require("--format", self.format.lower(), one_of((*_BY_SUFFIX, "text")))

    def choose(self, usual: str, inputs: Sequence[Path], languages: Sequence[str]) -> str:
        """Refuses, before any work is done, an output that could not be written or would lose something."""
        from ..formats.documents.converting import FILE_WRITERS
        from ..formats.documents.parallel_texts import paths_for

        self.format = self.format or format_named_by(self.output, _BY_SUFFIX, usual)
        if self.output is None and self.format in FILE_WRITERS:
            raise InputError(f"--format {self.format} cannot go to standard output. Name a file with -o.")
        derived = paths_for(self.output, languages) if self.output and self.format == "text" else []
        require_free_outputs([] if derived else [self.output], inputs, derived)
        return self.format

    def write(self, documents: Sequence[Any]) -> None:
        from ..formats.documents.converting import FILE_WRITERS
        from ..formats.documents.writers import WRITERS

        if self.output is not None and self.format in FILE_WRITERS:
            FILE_WRITERS[str(self.format)](documents, self.output)
            return
        with open_results(self.output) as stream:
            if self.format == "html":
                from ..reports.review import write_review

                write_review(documents, stream)
            else:
                WRITERS[str(self.format)](documents, stream)
