"""How many GPUs a job asks SLURM for, where `trainer.devices` is no number."""

import logging

from hydra.errors import HydraException
from omegaconf import OmegaConf

from .command_line import CommandLine, key_of, parse
from .compose import compose_with_hydra_settings

log = logging.getLogger(__name__)

_GPUS_FOR_AUTO = 2  # the fewest that `trainer=ddp` can use
_COUNTS = ("hydra.launcher.gpus_per_node", "hydra.launcher.tasks_per_node")


def gpus_to_ask_for(line: CommandLine) -> list[str]:
    """Overrides for the launcher. `auto` means every GPU that the job is given, so SLURM still needs a count."""
    if line.value_of("hydra/launcher") != "slurm":
        return []
    try:
        fixed = [override for override in line.overrides if not parse(override).is_sweep_override()]
        devices = compose_with_hydra_settings(fixed, line.config_dir, line.config_name).trainer.devices
    except HydraException:  # a key of a swept task is unknown until the jobs are made
        fixed = [override for override in fixed if key_of(override).partition(".")[0] == "trainer"]
        devices = compose_with_hydra_settings(fixed, line.config_dir, line.config_name).trainer.devices
    if isinstance(devices, int) and devices > 0:
        return []
    count = line.value_of(_COUNTS[0]) or line.value_of(_COUNTS[1])
    if count is None and OmegaConf.is_list(devices):
        count = str(len(devices))
    if count is None:
        count = str(_GPUS_FOR_AUTO)
        log.info("Each job asks SLURM for %s GPUs a node. Set trainer.devices for another number.", count)
    return [f"{key}={count}" for key in _COUNTS if line.value_of(key) is None]
