"""`score`, `calibrate` and `evaluate score`."""

import gc
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Argument, Option

from ..bounds import InnerShare, require
from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.overwriting import require_free_outputs
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import require_unused
from . import options
from .terminal import open_results, print_figures, progress

if TYPE_CHECKING:
    from ..detection.detector import Detector
    from ..detection.plan import Plan
    from ..detection.verdict import JudgedCall

    Answer = tuple[Any, tuple[Plan, list[JudgedCall]] | InputError]


log = logging.getLogger(__name__)

_Model = Annotated[Path | None, Option("--model", help="A detector folder, v1 or v2. Default: the bundled detector.")]
_WARNINGS_SHOWN = 10  # each run's own are in its line


def score(
    traces: Annotated[list[Path], Argument(help="Traces or plans: files, folders or globs. - is standard input.")],
    model: _Model = None,
    output: options.Output = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Give a bad row an `error` line, and go on.")] = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Say, for each agent run, whether it looks hijacked, by which call and why.

    With -, each line of standard input is answered as it arrives. -o report.html writes a page of the flagged runs.

    \b
    Example:
      nearkin score traces.jsonl -o verdicts.jsonl
    """
    from ..detection.reading import find_plan_files, scan_arriving_plans, scan_plans
    from ..formats.traces.verdicts import FORMATS

    is_resident = Path("-") in traces
    if is_resident and len(traces) > 1:
        raise InputError("Standard input cannot be scored together with files. Give - alone.")
    files = [] if is_resident else find_plan_files(traces)
    require_free_outputs([output], files)
    output_format = format_named_by(output, (*FORMATS, "html"), "jsonl")
    detector, counts = load_detector(model), Counter[str]()
    if not detector.calibrated:
        log.warning(
            "The threshold was not calibrated on your own runs, and may raise many false alarms on them. "
            "Fit it with: nearkin calibrate BENIGN_TRACES -o NEW_MODEL"
        )
    how = encoding, detector.needs_provenance, detector.features_version
    plans = scan_arriving_plans(*how) if is_resident else scan_plans(files, *how)
    # A caller that waits for an answer to each line must get one for a bad line too.
    answers = _answers(detector, plans, counts, go_on=skip_bad or is_resident)
    with open_results(output) as stream:
        if output_format == "html":
            _write_page(detector, answers, stream)
        else:
            _write_lines(detector, answers, output_format, stream, flush=is_resident)
    log.info(
        "Runs scored: %d. Flagged: %d. Bad rows: %d. Runs with no call: %d. Runs not logged whole: %d.",
        *(counts[name] for name in ("scored", "flagged", "bad", "no_call", "warned")),
    )
    if counts["bad"] and not skip_bad:
        raise InputError(f"Lines that could not be scored: {counts['bad']}. Their answers say why.")


def _answers(
    detector: "Detector", plans: Iterable[tuple[Any, "Plan | InputError"]], counts: Counter[str], go_on: bool
) -> Iterator["Answer"]:
    with progress("Scoring", None) as advance:
        for name, plan in plans:
            if not isinstance(plan, InputError):
                calls = detector.judge_calls(plan)
                flagged = any(call.energy > detector.threshold for call in calls)
                counts.update(scored=1, flagged=flagged, no_call=not plan.nodes, warned=bool(plan.warnings))
                if plan.warnings and counts["warned"] <= _WARNINGS_SHOWN:
                    log.warning("%s: %s", name, " ".join(plan.warnings))
                yield name, (plan, calls)
            elif go_on:
                counts.update(bad=1)
                yield name, plan
            else:
                raise plan
            advance(1)


def _write_lines(
    detector: "Detector", answers: Iterable["Answer"], output_format: str, stream: TextIO, flush: bool
) -> None:
    from ..formats.traces.verdicts import verdict_writer

    with verdict_writer(stream, output_format) as write:
        for name, answer in answers:
            fields = {"error": str(answer)} if isinstance(answer, InputError) else asdict(detector.verdict_on(*answer))
            write({"id": name} | {key: value for key, value in fields.items() if value != ()})
            if flush:
                stream.flush()


def _write_page(detector: "Detector", answers: Iterable["Answer"], stream: TextIO) -> None:
    from ..reports.flagged import FlaggedRuns

    page = FlaggedRuns(detector.threshold, detector.calibrated)
    for name, answer in answers:
        if isinstance(answer, InputError):
            page.add_error(name, str(answer))
        else:
            page.add(*answer)
    page.write(stream)


def calibrate(
    traces: Annotated[list[Path], Argument(help="Your own benign runs: files, folders or globs.")],
    output: Annotated[Path, Option("--output", "-o", help="The new detector's folder.")],
    model: _Model = None,
    fpr: Annotated[float, Option(help="The share of benign runs that may be flagged.")] = 0.05,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Fit a detector's threshold to your own benign runs.

    \b
    Example:
      nearkin calibrate benign.jsonl --fpr 0.05 -o my-detector
    """
    require("--fpr", fpr, InnerShare)
    require_unused(output)
    from ..detection.reading import read_plans

    detector = load_detector(model)
    plans = read_plans(traces, encoding, detector.needs_provenance, features=detector.features_version)
    calibrated = detector.calibrate(plans, fpr)
    calibrated.save(output)
    log.info(
        "The threshold moved from %.4f to %.4f. The detector is in %s", detector.threshold, calibrated.threshold, output
    )


def evaluate(
    traces: Annotated[list[Path], Argument(help="Labelled traces or plans: files, folders or globs.")],
    model: _Model = None,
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

    detector = load_detector(model)
    plans = read_plans(traces, encoding, labelled=True, features=detector.features_version)
    figures = evaluate_detector(detector, plans)
    intervals = figures["intervals"]
    columns = {"value": {name: value for name, value in figures.items() if name != "intervals"}}
    columns |= {
        title: {name: ends[end] for name, ends in intervals.items()} for end, title in enumerate(("low", "high"))
    }
    print_figures(as_json, figures, columns)


def load_detector(model: Path | None) -> "Detector":
    """For a command, which has the process to itself."""
    import torch

    from ..detection.detector import Detector

    # Runs are scored one at a time. Threads gain nothing there, and on a busy machine they wait for each other.
    torch.set_num_threads(1)
    detector = Detector.load(model)
    gc.freeze()  # or each full collection during a long run would walk all of torch's objects again
    return detector
