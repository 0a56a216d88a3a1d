"""`nearkin import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..formats.text import DEFAULT_ENCODING
from . import options
from .terminal import printable, progress


def import_(
    exports: Annotated[list[Path], Argument(help="Chat exports: zips, folders, JSON or JSON Lines.")],
    database: options.Database,
    model: Annotated[
        str | None, Option(help="The frozen encoder that gives z. Default: the database's, else all-MiniLM-L6-v2.")
    ] = None,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    replace: Annotated[
        bool, Option("--replace", help="Remove the stored messages that a newer export of a conversation lacks.")
    ] = False,
    recompute: Annotated[
        bool, Option("--recompute", help="Measure every stored z again, if --model is not the database's.")
    ] = False,
) -> None:
    """Store chat exports in a SQLite database.

    Reads ChatGPT, Claude, LibreChat, Open WebUI, Telegram, Discord, Slack, ConvoKit, OpenAssistant, ShareGPT, OpenAI
    messages and flat message rows. Everything named goes in, or nothing does.

    \b
    Example:
      nearkin import export.zip --database conversations.db
    """
    from ..conversations.importing import import_exports

    with progress("Importing", None) as advance:
        report = import_exports(exports, database, encoding, model, device, advance, replace, recompute)
    for export, counts in report.items():
        print(printable(export))
        for what, number in sorted(counts.items(), key=lambda entry: (entry[0].startswith("left out"), entry[0])):
            print(f"  {number:>9,}  {what}")
