"""The list of commands."""

from importlib.metadata import version
from typing import Annotated

import typer

from . import (
    align,
    calibrate,
    compare,
    convert,
    embed,
    evaluate,
    export,
    filter_,
    flows,
    import_,
    mine,
    prepare,
    score,
    search,
    show,
    split,
    train,
)

_PLAIN = {
    "rich_markup_mode": None,
    "no_args_is_help": True,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}
_TAKES_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, **_PLAIN)  # type: ignore[arg-type]
evaluations = typer.Typer(help=evaluate.HELP, **_PLAIN)  # type: ignore[arg-type]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("nearkin"))
        raise typer.Exit


@app.callback()
def nearkin(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train contrastive encoders, then align translations, spot hijacked agents and embed conversations.

    \b
    Example:
      nearkin train task=jisr_align
    """


app.command(context_settings=_TAKES_SETTINGS)(train.train)
app.command()(align.align)
app.command()(split.split)
app.command()(mine.mine)
app.command("filter")(filter_.filter_)
app.command()(convert.convert)
app.command()(score.score)
app.command()(calibrate.calibrate)
app.command("import")(import_.import_)
app.command()(prepare.prepare)
app.command()(embed.embed)
app.command()(search.search)
app.command()(show.show)
app.command()(flows.flows)
app.command(context_settings=_TAKES_SETTINGS)(compare.compare)
app.command(context_settings=_TAKES_SETTINGS)(export.export)
app.add_typer(evaluations, name="evaluate")
evaluations.command()(evaluate.align)
evaluations.command()(evaluate.score)
evaluations.command()(evaluate.ircp)
evaluations.command(context_settings=_TAKES_SETTINGS)(evaluate.run)
