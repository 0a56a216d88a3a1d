"""`evaluate run`, `compare` and `export`."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from ..bounds import between, one_of, require
from ..errors import InputError, require_extra
from ..formats.text import DEFAULT_ENCODING, printable, read_lines
from ..samples import SAMPLES
from ..storage.atomic import require_unused
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder
from . import options
from .terminal import print_figures

FORMATS = ("sentence-transformers", "onnx", "onnx-int8")
_MOST_TEXTS = 2000


def evaluate(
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
    from ..config.objects import open_run

    stored = open_run(folder, context.args)
    scored = model or stored.default_model
    task, evaluations = stored.score(scored, device)
    columns = {split: each.figures for split, each in stored.without_trained_rows(task, evaluations).items()}
    if not as_json:
        print(f"The model is {printable(str(scored))}")
    print_figures(as_json, {"model": str(scored), "metric": task.metric, "dev": {}, "test": {}} | columns, columns)


def compare(
    context: Context,
    first: Annotated[Path, Argument(help="A sweep's folder, or a run's.")],
    second: Annotated[str | None, Argument(help="After a run, another of the same task.")] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="In a sweep, the setting to compare with. Default: the best."),
    ] = None,
    as_json: options.AsJson = False,
    device: options.Device = None,
) -> None:
    """A sweep's table of settings and each key's effect, or the paired difference of two runs, with 95% intervals.

    Both come from the scores that the runs stored. Two runs with different rows are scored again, on the first's
    data. Settings such as data.test=FILE, and --config-dir for a task of your own, may follow the two.

    \b
    Examples:
      nearkin compare sweeps/temperature --against task.temperature=0.05
      nearkin compare runs/first runs/second
    """
    if SweepFolder(first).exists:
        _compare_settings(first, against or [], [*filter(None, [second]), *context.args], as_json)
        return
    if second is None or against:
        raise InputError(
            f"{first} is no sweep's folder. Name the output_dir of a sweep, or two runs without --against."
        )
    runs = [RunFolder(first), RunFolder(second)]
    for run in runs:
        run.manifest()
    from ..studies.pairing import compare_stored

    if (found := None if any("=" in each for each in context.args) else compare_stored(runs)) is None:
        from ..config.objects import open_run
        from ..studies.comparing import compare_runs

        found = compare_runs([open_run(run.path, context.args) for run in runs], device)
    if as_json:
        print(json.dumps(found, ensure_ascii=False))
        return
    from ..reports.console import print_table

    if settings := found["settings"]:
        rows = (
            [printable("null" if each is None else str(each)) for each in (key, *settings[key])] for key in settings
        )
        print_table(["setting", "first", "second"], rows)
    else:
        print("The settings are the same.")
    for split in filter(found.get, ("dev", "test")):
        print(_sentences(f"{split} {found['metric']}", found[split], found["higher_is_better"]))
    print("The interval allows for the choice of rows, and not for the seed or the choice of checkpoint.")


def _compare_settings(folder: Path, against: list[str], more: list[str], as_json: bool) -> None:
    """One --against may be followed by several settings."""
    if wrong := [each for each in (*against, *more) if "=" not in each or not against]:
        raise InputError(f"{wrong[0]!r} names no setting of the sweep. Write --against KEY=VALUE, or leave it out.")
    from ..reports.sweep_tables import print_sweep
    from ..studies.result import SweepResult

    sweep = SweepResult.load(folder, dict(each.lstrip("+").split("=", 1) for each in (*against, *more)))
    if as_json:
        tables = {name: getattr(sweep, name) for name in ("settings", "effects", "findings")}
        print(json.dumps({"metric": sweep.studies[0]["metric"], **tables}, ensure_ascii=False))
    else:
        print_sweep(sweep)


def _sentences(name: str, figures: dict[str, Any], higher_is_better: bool) -> str:
    values = f"The {name} is {figures['first']:.4f} in the first run and {figures['second']:.4f} in the second"
    stated = f"{values}, a difference of {figures['difference']:+.4f}"
    if figures["leak"]:
        return (
            f"{stated}. {figures['leak']}, so there is no interval. Add data.test=FILE with rows that are new to both."
        )
    if figures["interval"] is None:
        return f"{stated}. The task gives no rows, or too few, to draw an interval from."
    low, high = figures["interval"]
    better = "second" if (low > 0) == higher_is_better else "first"
    verdict = "That may be chance." if low <= 0 <= high else f"The {better} is better."
    return f"{stated} (95% interval {low:+.4f} to {high:+.4f}). {verdict}"


def export(
    context: Context,
    source: Annotated[str, Argument(help="A model's name or folder, a run, or a file in a run's checkpoints/.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
    kind: Annotated[str, Option("--format", help=f"One of {', '.join(FORMATS)}.")] = FORMATS[0],
    texts: Annotated[
        Path | None, Option(help="Texts to compare the vectors on, one a line. Default: bundled sentences.")
    ] = None,
    min_cosine: Annotated[
        float | None, Option(help="Keep no export with a lower cosine. Default: 0.8 for int8, and else 0.999.")
    ] = None,
    as_json: options.AsJson = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Write a text encoder for serving, and report how far its vectors moved.

    A checkpoint of any task becomes the folder that its run would ship. It needs its run's data,
    and for a task of your own, --config-dir.

    \b
    Example:
      nearkin export runs/first/final -o served --format onnx-int8
    """
    require("--format", kind, one_of(FORMATS))
    require("--min-cosine", min_cosine, between(-1, 1) | None)
    require_unused(output)
    if kind != FORMATS[0]:
        require_extra("onnx", f"--format {kind}")
    probes = _read_texts(texts, encoding)
    from ..config.objects import open_run
    from ..runs.exporting import export_model

    figures = export_model(source, output, kind, probes, min_cosine, context.args, open_run)
    if not figures:
        print("{}" if as_json else f"The model is in {printable(str(output))}")
        return
    if as_json:
        print(json.dumps({"format": kind, "texts": len(probes), **figures}))
        return
    print(
        f"On {len(probes):,} texts, the cosine between a vector and its export is {figures['mean_cosine']:.6f} on "
        f"average and at least {figures['lowest_cosine']:.6f}. No entry moved by more than "
        f"{figures['largest_difference']:.1e}, and {figures['same_neighbour']:.1%} of the texts keep their nearest "
        f"neighbour.\nThe model is in {printable(str(output))}"
    )


def _read_texts(file: Path | None, encoding: str) -> list[str]:
    if file is None:
        rows = islice(read_lines(SAMPLES / "dev_pairs.tsv"), 1, None)
        return list(dict.fromkeys(text for row in rows for text in row.split("\t")))
    lines = (line.strip() for line in read_lines(file, encoding))
    texts = list(dict.fromkeys(islice(filter(None, lines), _MOST_TEXTS)))
    if len(texts) < 2:
        raise InputError(f"{file} holds fewer than two different texts. Give one on each line.")
    return texts
