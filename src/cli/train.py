"""`nearkin train`. Its arguments are Hydra's, so they pass the command parser by."""

from ..errors import InputError, RunError
from ..training.signals import StopSignals, is_main_process
from .terminal import set_up_terminal


def train() -> None:
    """Train a model. It ships to final/ only if it passes the gate.

    Settings are written key=value. The tasks are jisr_align, execution_stage1, execution_stage2, ircp and
    link_model. With no data named, a task uses its bundled sample. --cfg job lists a task's settings, -m sweeps over
    values, and --config-dir adds your own configs.

    \b
    Examples:
      nearkin train task=jisr_align data.train=pairs.tsv output_dir=runs/first
      nearkin train resume=runs/first
      nearkin train -m task=jisr_align task.lr=1e-4,3e-4 output_dir=sweeps/lr
    """


def run_training(arguments: list[str]) -> int:
    signals = StopSignals()
    signals.install()
    from ..config.launch import launch

    try:
        return launch(arguments, signals, set_up_terminal)
    except (InputError, RunError) as error:
        # Every rank meets the same error. If a helper failed with it, Lightning would kill the one that reports it.
        if is_main_process() or isinstance(error, InputError):
            raise
        return 0
