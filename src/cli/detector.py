"""Loading a detector for a command, which has the process to itself."""

import gc
from pathlib import Path

import torch

from ..detection.detector import Detector


def load_detector(model: Path | None) -> Detector:
    # Runs are scored one at a time. Threads gain nothing there, and on a busy machine they wait for each other.
    torch.set_num_threads(1)
    detector = Detector.load(model)
    gc.freeze()  # or each full collection during a long run would walk all of torch's objects again
    return detector
