"""The settings that name files, and those that may change when a run goes on."""

import re

DATA_PATHS = ("train", "dev", "test", "dev_pairs", "test_pairs", "triplets", "database")
PATH_SETTINGS = (*(f"data.{name}" for name in DATA_PATHS), "encoder.name", "task.init_from", "distil.teacher")
LENGTH_SETTINGS = ("trainer.max_epochs", "trainer.max_steps")
# Data may move, since its fingerprint is checked.
_FREE = re.compile(
    r"output_dir|resume|logger.*|callbacks.*|checkpoint\..*"
    rf"|data(_sets)?(\.[\w-]+)?\.(num_workers|{'|'.join(DATA_PATHS)})"
    r"|trainer(\.(devices|accelerator|strategy|num_nodes|max_time|enable_progress_bar))?"
)


def may_change_on_resume(key: str) -> bool:
    return _FREE.fullmatch(key) is not None
