"""Copying the runs that an earlier version stored, so that a test can go on with them."""

import shutil
from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "format_1_runs"


def copy_runs(stored, folder):
    """Later formats share the first one's data and model."""
    shutil.copytree(stored, folder, dirs_exist_ok=True)
    shutil.copytree(FORMAT_1 / "bert", folder / "bert", dirs_exist_ok=True)
    for name in ("pairs.jsonl", "traces.jsonl"):
        shutil.copy(FORMAT_1 / name, folder)
    for file in (*folder.rglob("config.yaml"), *folder.rglob("nearkin.json")):
        file.write_text(file.read_text().replace("{stored}", str(folder)))
