"""What `runs/` needs of Hydra: building a config's objects, and composing a stored run again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from ..errors import InputError
from ..runs.building import Builder
from ..runs.stored import StoredRun
from ..storage.run_folder import RunFolder
from .command_line import CommandLine, read_command_line
from .compose import make_importable
from .resuming import config_with_overrides


def instantiated(group: str, values: dict[str, Any], **options: Any) -> Any:
    try:
        return instantiate(values, _convert_="all", **options)
    except InstantiationException as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(
            f"The {group} class {values.get('_target_', 'in its settings')} cannot be loaded "
            f"({error.__cause__ or error}). Your own module must lie in the --config-dir folder."
        ) from error


def open_run(folder: Path, arguments: Sequence[str]) -> StoredRun:
    """`arguments` are overrides of the stored settings, and `--config-dir` for a task of the user's own."""
    run, line = RunFolder(folder), read_command_line(list(arguments))
    if line.multirun or line.flags:
        raise InputError("Only settings such as data.test=FILE, and --config-dir, may follow the run.")
    make_importable(line.config_dir)

    def opened(line: CommandLine) -> StoredRun:
        builder = Builder(config_with_overrides(run, line), instantiated)
        return StoredRun(run, builder, line.keys, lambda: opened(replace(line, overrides=[])))

    return opened(line)
