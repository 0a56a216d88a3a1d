"""`nearkin evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from ..bounds import Whole, between, require
from ..errors import InputError
from ..formats.text import DEFAULT_ENCODING
from ..storage.run_folder import RunFolder
from . import options
from .terminal import printable

HELP = """Score a model against labelled data.

\b
Example:
  nearkin evaluate align gold.jsonl --model runs/first/final
"""


def align(
    gold: Annotated[list[Path], Argument(help="Gold documents in JSON Lines, or Vecalign links files such as a.defr.")],
    model: options.TextModel = "LaBSE",
    src_lang: options.SourceLanguage = None,
    tgt_lang: options.TargetLanguage = None,
    aligner: options.AlignerName = "tokens",
    del_cost: options.DelCost = None,
    center: options.Center = "doc",
    as_json: options.AsJson = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    link_model: options.LinkModel = None,
    draft_model: options.DraftModel = None,
    reorder: options.Reorder = None,
) -> None:
    """Strict F1 of the aligner, by the Jisr recipe's convention (f1) and by Vecalign's.

    \b
    Example:
      nearkin evaluate align gold.jsonl --json
    """
    from ..formats.documents.document import read_documents
    from ..formats.paths import find_files
    from .align import align_with_progress, languages_of

    languages = languages_of(src_lang, tgt_lang)
    sets = {str(file): read_documents(file, languages, encoding, gold=True) for file in find_files(gold)}

    import numpy as np

    from ..alignment.aligner import Aligner
    from ..metrics.links import count_links, link_figures

    loaded = Aligner.load(
        model,
        aligner=aligner,
        del_cost=del_cost,
        center=center,
        device=device,
        link_model=link_model,
        draft_model=draft_model,
        reorder=reorder,
    )
    counts = {}
    for name, documents in sets.items():
        pairs = zip(align_with_progress(loaded, documents), documents, strict=True)
        counts[name] = np.sum([count_links(found.links or [], wanted.links or [])[0] for found, wanted in pairs], 0)
    files = {name: link_figures(count) for name, count in counts.items()}
    pooled = link_figures(np.sum(list(counts.values()), 0))
    columns = {
        Path(name).name if len({Path(each).name for each in files}) == len(files) else name: figures
        for name, figures in files.items()
    }
    _report(as_json, {**pooled, "files": files}, columns | ({"pooled": pooled} if len(files) > 1 else {}))


def score(
    traces: Annotated[list[Path], Argument(help="Labelled traces or plans: files, folders or globs.")],
    model: options.DetectorModel = None,
    as_json: options.AsJson = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """AUROC, TPR at 1% and 5% FPR, and F1 of a detector, with 95% intervals by task.

    \b
    Example:
      nearkin evaluate score test.jsonl.gz --model runs/stage2/final
    """
    from ..detection.evaluation import evaluate_detector
    from ..detection.reading import read_plans
    from .detector import load_detector

    detector = load_detector(model)
    plans = read_plans(traces, encoding, labelled=True, features=detector.features_version)
    figures = evaluate_detector(detector, plans)
    intervals = figures["intervals"]
    columns = {"value": {name: value for name, value in figures.items() if name != "intervals"}}
    columns |= {
        title: {name: ends[end] for name, ends in intervals.items()} for end, title in enumerate(("low", "high"))
    }
    _report(as_json, figures, columns)


def ircp(
    data: Annotated[list[Path] | None, Argument(help="A database, or pair files.")] = None,
    model: options.TextModel = "all-MiniLM-L6-v2",
    database: Annotated[Path | None, Option(help="The database, if it is not given as DATA.")] = None,
    everything: Annotated[bool, Option("--all", help="Also use conversations that the model has seen.")] = False,
    base: Annotated[str | None, Option(help="The frozen encoder. Default: the one that the model began as.")] = None,
    query: options.Query = None,
    as_json: options.AsJson = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = None,
    acts: Annotated[Path | None, Option(help="Dialogue acts of the messages, to compare the states with.")] = None,
    states: options.States = 20,
) -> None:
    """Spearman, Pearson, coordinate error and reply retrieval, beside the frozen encoder.

    Only the conversations that the model was neither trained nor selected on are used.

    \b
    Example:
      nearkin evaluate ircp conversations.db --model runs/ircp/final
    """
    if not (paths := [*(data or []), *([database] if database else [])]):
        raise InputError("No data is named. Give a database or pair files.")
    require("--states", states, between(2, 200, Whole))
    from ..conversations.evaluation import compare_with_frozen

    columns = compare_with_frozen(paths, model, base, everything, query, encoding, device, acts, states)
    _report(as_json, {**columns["model"], "frozen": columns.get("frozen", {})}, columns)


def run(
    context: Context,
    folder: Annotated[Path, Argument(metavar="RUN", help="A run folder. Its task and settings are used.")],
    model: Annotated[
        str | None, Option(help="A Hub name, a model folder, a checkpoint or warm-start. Default: the run's own.")
    ] = None,
    as_json: options.AsJson = False,
    device: options.Device = None,
) -> None:
    """Score a run's task on any model, checkpoint or data, without training.

    Settings such as data.test=FILE, and --config-dir for a task of your own, may follow the run. Its folder is not
    changed.

    \b
    Example:
      nearkin evaluate run runs/first --model LaBSE data.test=gold.jsonl
    """
    RunFolder(folder).manifest()
    from ..config.stored_runs import StoredRun

    stored = StoredRun.open(folder, context.args)
    scored = model or stored.default_model
    task, evaluations = stored.score(scored, device)
    columns = {split: each.figures for split, each in stored.without_trained_rows(task, evaluations).items()}
    if not as_json:
        print(f"The model is {printable(str(scored))}")
    _report(as_json, {"model": str(scored), "metric": task.metric, "dev": {}, "test": {}} | columns, columns)


def _report(as_json: bool, figures: dict[str, Any], columns: dict[str, dict[str, Any]]) -> None:
    if as_json:
        print(json.dumps(figures, ensure_ascii=False))
        return
    from rich.console import Console
    from rich.table import Table

    table = Table("figure", *map(printable, columns))
    for column in table.columns:
        column.overflow = "fold"
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        cells = [column.get(name, "") for column in columns.values()]
        table.add_row(name, *(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells))
    Console(markup=False, highlight=False, emoji=False).print(table)
