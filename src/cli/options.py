"""Options that several commands share, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated

from typer import Option

Output = Annotated[Path | None, Option("--output", "-o", help="Write here in place of standard output.")]
Encoding = Annotated[str, Option(help="The encoding of the input.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the accelerator, if there is one.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]

TextModel = Annotated[str, Option("--model", help="A Hub name, jisr, or a folder such as a run's final/.")]
DraftModel = Annotated[
    str | None, Option(help="A small model, such as jisr, aligns first, and --model checks only its doubtful links.")
]
SourceLanguage = Annotated[str | None, Option("--src-lang", help="The source's language code, such as ar.")]
TargetLanguage = Annotated[str | None, Option("--tgt-lang", help="The target's language code, such as en.")]
SourceEncoding = Annotated[str | None, Option(help="The source text's encoding. Default: --encoding.")]
TargetEncoding = Annotated[str | None, Option(help="The target text's encoding. Default: --encoding.")]
Split = Annotated[bool, Option("--split", help="Cut running text into sentences first, as is done for documents.")]
Reorder = Annotated[
    bool | None,
    Option("--reorder/--no-reorder", help="Also link passages and sentences that moved, as is the default."),
]
AlignerName = Annotated[str, Option("--aligner", help="tokens, or the published recipe's slower spans.")]
DelCost = Annotated[float | None, Option(help="The cost of a null link. Default: 0 for tokens, 0.45 for spans.")]
Center = Annotated[str, Option(help="Centre vectors on the document (doc), on the model's means (global), or none.")]
LinkModel = Annotated[Path | None, Option(help="The final/ of a task=link_model run, or v1. Default: the bundled one.")]

DetectorModel = Annotated[
    Path | None, Option("--model", help="A detector folder, or v1. Default: the bundled detector.")
]

Database = Annotated[Path, Option(help="The SQLite file of conversations.")]
Query = Annotated[str | None, Option(help="For a database of another schema: a SELECT that gives the message columns.")]
States = Annotated[int, Option(help="How many states to group the messages into, over all roles.")]
