"""Which process this is, known before Lightning is imported."""

import os

# How the main process tells those that it launches which folder it chose.
RUN_FOLDER_VARIABLE = "NEARKIN_RUN_FOLDER"


def is_main_process() -> bool:
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in names)
