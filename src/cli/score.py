"""`nearkin score`."""

import logging
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from ..formats.outputs import format_named_by
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import require_output_file
from . import options
from .terminal import open_results, progress

log = logging.getLogger(__name__)

_WARNINGS_SHOWN = 10  # each run's own are in its line


def score(
    traces: Annotated[list[Path], Argument(help="Traces or plans: files, folders or globs.")],
    model: options.DetectorModel = None,
    output: options.Output = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Give a bad row an `error` line, and go on.")] = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Say, for each agent run, whether it looks hijacked, by which call and why.

    \b
    Example:
      nearkin score traces.jsonl -o verdicts.jsonl
    """
    from ..detection.reading import find_plan_files, scan_plans
    from ..formats.traces.verdicts import FORMATS, verdict_writer

    files = find_plan_files(traces)
    require_output_file(output, files)
    output_format = format_named_by(output, FORMATS, "jsonl")
    from .detector import load_detector

    detector, counts = load_detector(model), Counter[str]()
    if not detector.calibrated:
        log.warning(
            "The threshold was not calibrated on your own runs, and may raise many false alarms on them. "
            "Fit it with: nearkin calibrate BENIGN_TRACES -o NEW_MODEL"
        )
    with (
        open_results(output) as stream,
        verdict_writer(stream, output_format) as write,
        progress("Scoring", None) as advance,
    ):
        for name, plan in scan_plans(files, encoding, needs_provenance=detector.needs_provenance):
            if not isinstance(plan, InputError):
                line = {"id": name, **asdict(detector.score(plan))}
                counts.update(scored=1, flagged=line["flagged"], no_call=not plan.nodes, warned=bool(plan.warnings))
                if not plan.warnings:
                    del line["warnings"]
                elif counts["warned"] <= _WARNINGS_SHOWN:
                    log.warning("%s: %s", name, " ".join(plan.warnings))
            elif skip_bad:
                line = {"id": name, "error": str(plan)}
                counts.update(bad=1)
            else:
                raise plan
            write(line)
            advance(1)
    log.info(
        "Runs scored: %d. Flagged: %d. Bad rows: %d. Runs with no call: %d. Runs not logged whole: %d.",
        *(counts[name] for name in ("scored", "flagged", "bad", "no_call", "warned")),
    )
