"""Small model-written data sets, so that every task runs with no data named."""

from pathlib import Path

SAMPLES = Path(__file__).parent
