"""`nearkin calibrate`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import require_unused
from . import options

log = logging.getLogger(__name__)


def calibrate(
    traces: Annotated[list[Path], Argument(help="Your own benign runs: files, folders or globs.")],
    output: Annotated[Path, Option("--output", "-o", help="The new detector's folder.")],
    model: options.DetectorModel = None,
    fpr: Annotated[float, Option(help="The share of benign runs that may be flagged.")] = 0.05,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Fit a detector's threshold to your own benign runs.

    \b
    Example:
      nearkin calibrate benign.jsonl --fpr 0.05 -o my-detector
    """
    if not 0 < fpr < 1:
        raise InputError(f"--fpr is {fpr}. Give a share between 0 and 1, such as 0.05 for 5%.")
    require_unused(output)
    from ..detection.reading import read_plans
    from .detector import load_detector

    detector = load_detector(model)
    plans = read_plans(traces, encoding, detector.needs_provenance, features=detector.features_version)
    calibrated = detector.calibrate(plans, fpr)
    calibrated.save(output)
    log.info(
        "The threshold moved from %.4f to %.4f. The detector is in %s", detector.threshold, calibrated.threshold, output
    )
