"""What the loggers get beside the curves: a run's settings before it, and its result after it."""

import math
from collections.abc import Sequence
from typing import Any

from lightning.pytorch.loggers import Logger, TensorBoardLogger, WandbLogger

from .journal import MetricsLog

_FIELDS = ("shipped", "warm_start", "best", "best_step")


def log_settings(loggers: Sequence[Logger], values: dict[str, Any], metric: str) -> None:
    for logger in loggers:
        if isinstance(logger, TensorBoardLogger):  # its page of settings lists only runs that name a metric
            logger.log_hyperparams(values, dict.fromkeys((f"dev/{metric}", "result/best"), math.nan), step=0)
        else:
            logger.log_hyperparams(values)


def log_result(loggers: Sequence[Logger], result: dict[str, Any]) -> None:
    numbers = {f"result/{name}": float(result[name]) for name in _FIELDS}
    for section in ("test", "warm_start_test"):
        numbers |= {f"{section}/{name}": value for name, value in result[section].items()}
    for name in ("gain_interval", "test_gain_interval"):
        numbers |= dict(zip((f"result/{name}_low", f"result/{name}_high"), result[name] or (), strict=False))
    for logger in loggers:
        if not isinstance(logger, MetricsLog):  # which holds only curves
            logger.log_metrics(numbers, result["steps"])
            logger.save()
        if isinstance(logger, WandbLogger):  # its summary would keep each curve's last value
            selected = {f"dev/{name}": value for name, value in result["dev"]["best"].items()}
            logger.experiment.summary.update(
                selected | {name: result[name] for name in ("verdict", "metric", *_FIELDS)}
            )


def close(loggers: Sequence[Logger], has_failed: bool) -> None:
    for logger in loggers:
        if isinstance(logger, WandbLogger):  # or a sweep's next job would log into this one
            logger.experiment.finish(int(has_failed))
        elif isinstance(logger, TensorBoardLogger):
            logger.finalize("success")
