"""The list of commands."""

from importlib.metadata import version
from typing import Annotated, Any

import typer

from . import alignment, conversations, corpus, detection, runs, search, train
from .options import with_groups

_PLAIN: dict[str, Any] = {
    "rich_markup_mode": None,
    "no_args_is_help": True,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}
_TAKES_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, **_PLAIN)
evaluations = typer.Typer(**_PLAIN)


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


@evaluations.callback()
def evaluate() -> None:
    """Score a model against labelled data.

    \b
    Example:
      nearkin evaluate align gold.jsonl --model runs/first/final
    """


app.command(context_settings=_TAKES_SETTINGS)(train.train)
for command in (alignment.align, alignment.split, corpus.mine, corpus.filter_, corpus.convert):
    app.command(command.__name__.rstrip("_"))(with_groups(command))
for other in (detection.score, detection.calibrate, conversations.import_, conversations.prepare, conversations.embed):
    app.command(other.__name__.rstrip("_"))(other)
app.command()(search.search)
app.command()(search.show)
app.command()(conversations.flows)
app.command(context_settings=_TAKES_SETTINGS)(runs.compare)
app.command(context_settings=_TAKES_SETTINGS)(runs.export)
app.add_typer(evaluations, name="evaluate")
evaluations.command("align")(with_groups(alignment.evaluate))
evaluations.command("score")(detection.evaluate)
evaluations.command("ircp")(conversations.evaluate)
evaluations.command("run", context_settings=_TAKES_SETTINGS)(runs.evaluate)
