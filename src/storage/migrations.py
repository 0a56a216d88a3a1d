"""The defaults of earlier releases, which the runs and sweeps that those releases began go on with.

When a default changes, raise `USES["defaults"]` in `storage/run_folder.py`, and list the old value here.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

# By the last version of the defaults in which they held: the values of keys that are newer, or have changed since.
_EARLIER_VALUES: dict[int, dict[str, Any]] = {
    1: {
        "gate.require": "gain",
        "gate.significance": None,
        "encoder.own_prompt": False,
        "data.mining_precision": "auto",
    },
    3: {
        "data.split": "groups",
        "encoder.compact": False,
        "data.features": 1,
        "task.token_weight": 0.0,
        "task.link_weights": 1,
        "task.context_weight": 0.0,
    },
    4: {
        "gate.require": "gain",
        "task.call_weight": 10.0,
        "loss.covariance": 1.0,
        "task.token_temperature": 0.05,
        "task.token_center": "batch",
    },
}
_EARLIER_EXPERIMENT_VALUES: dict[int, dict[str, dict[str, Any]]] = {
    1: {"ircp_reference": {"encoder.freeze_token_table": None}},
}
_EARLIER_TASK_VALUES: dict[int, dict[str, dict[str, Any]]] = {4: {"execution_stage2": {"task.temperature": 0.07}}}
# Runs of version 1 and 2 had no optimizer group, and all trained with this.
_BEFORE_THE_OPTIMIZER_GROUP = {"optimizer._target_": "torch.optim.AdamW", "optimizer.eps": 1e-6}
# By the last version in which they held: constructors' defaults, which a user's config got for the keys it left out.
_EARLIER_SCHEDULE = {"warmup": 0.1, "weight_decay": 0.01, "schedule": "cosine", "lr_floor": 0.0, "betas": (0.9, 0.999)}
_EARLIER_ARGUMENTS: dict[int, dict[str, dict[str, Any]]] = {
    2: {
        "nearkin.tasks.jisr.JisrTask": _EARLIER_SCHEDULE,
        "nearkin.tasks.execution_stage1.ExecutionStage1": _EARLIER_SCHEDULE,
        "nearkin.tasks.execution_stage2.ExecutionStage2": _EARLIER_SCHEDULE
        | {"call_weight": 1.0, "warmup_within_epoch": False},
        "nearkin.tasks.ircp.IRCPTask": _EARLIER_SCHEDULE
        | {"head_lr_factor": 20.0, "distillation": 1.0, "head_decay": 0.01},
        "nearkin.datamodules.parallel.ParallelDataModule": {"mining_precision": "auto"},
    },
    3: {
        "nearkin.datamodules.table.TableDataModule": {"split": "groups"},
        "nearkin.encoders.text.encoder.TextEncoder": {"compact": False},
        "nearkin.datamodules.plans.PlanDataModule": {"features": 1},
        "nearkin.tasks.jisr.JisrTask": {"token_weight": 0.0, "link_weights": 1},
        "nearkin.tasks.link_model.LinkModelTask": {"link_weights": 1},
    },
    4: {
        "nearkin.tasks.execution_stage2.ExecutionStage2": {
            "call_weight": 10.0,
            "temperature": 0.07,
            "obedience_lr": 1e-2,
            "obedience_noise": 0.1,
            "priors": (0.0,),
        },
        "nearkin.tasks.jisr.JisrTask": {"token_temperature": 0.05, "token_center": "batch"},
        "nearkin.losses.vicreg.VICReg": {"covariance": 1.0},
    },
}


def earlier_arguments(version: int, made: Any) -> dict[str, Any]:
    """The defaults that a class's constructor had in `version`, where they differ from today's."""
    bases = [f"{base.__module__}.{base.__name__}" for base in getattr(made, "__mro__", ())]
    arguments: dict[str, Any] = {}
    for last_held, classes in sorted(_EARLIER_ARGUMENTS.items(), reverse=True):  # the oldest come last, and win
        if last_held >= version:
            arguments |= next((classes[name] for name in bases if name in classes), {})
    return arguments


def earlier_values(version: int, choices: Mapping[str, str]) -> dict[str, Any]:
    """The dotted keys whose default was another in `version`, with the values that they had."""
    values: dict[str, Any] = {}
    for last_held in sorted(_EARLIER_VALUES, reverse=True):  # the oldest come last, and win
        if last_held >= version:
            values |= _EARLIER_VALUES[last_held]
            values |= _EARLIER_EXPERIMENT_VALUES.get(last_held, {}).get(choices.get("experiment", ""), {})
            values |= _EARLIER_TASK_VALUES.get(last_held, {}).get(choices.get("task", ""), {})
    return values


def restore_defaults(values: dict[str, Any], earlier: Mapping[str, Any], given: Collection[str]) -> None:
    """Put `earlier` values in place of today's defaults. What the command line gave stays."""
    for key, value in earlier.items():
        group, name = key.split(".")
        if key not in given and name in (values.get(group) or {}):
            values[group][name] = value


def restore_layer(values: dict[str, Any], version: int, choices: Mapping[str, str]) -> None:
    """Up to version 4, `encoder=multilingual` cut any model after 5 layers. Only in 4, Jisr kept 8 of its own."""
    encoder = values["encoder"]
    if version <= 4:
        is_jisrs = (choices["task"], encoder["name"]) == ("jisr_align", "paraphrase-multilingual-MiniLM-L12-v2")
        encoder["layer"] = 8 if is_jisrs and version == 4 else 5


def complete_stored(stored: dict[str, Any], earlier: Mapping[str, Any], today: Mapping[str, Any]) -> None:
    """Add to a stored config the keys that `today` has and its release lacked, so that they cannot change either."""
    implied = {} if "optimizer" in stored else _BEFORE_THE_OPTIMIZER_GROUP
    for key, value in {**earlier, **implied}.items():
        group, name = key.split(".")
        if name in (today.get(group) or {}):
            stored.setdefault(group, {}).setdefault(name, value)


def restore_attributes(version: int, *parts: Any) -> None:
    """Give objects that are built already the defaults of version 4, if that is theirs or an earlier one is.

    Each of those defaults is None today, and is kept in an attribute of its name.
    """
    for part in parts if version <= 4 else ():
        for name, value in earlier_arguments(4, type(part)).items():
            if getattr(part, name, value) is None:
                setattr(part, name, value)


def restore_split_rules(version: int, *sets: Any) -> None:
    """They are loaded anew. Jisr's data has always kept its splits apart as it does today."""
    for data in sets if version <= 4 else ():
        if not any(base.__name__ == "ParallelDataModule" for base in type(data).__mro__):
            data.split_rules, data.train_size = 1, 0


def matryoshka_sizes_of(stored: Mapping[str, Any]) -> list[int] | None:
    """Those of a run of `nearkin.fit`, which stores its loss only as it prints."""
    found = re.match(r"Matryoshka\(\s*sizes=\[([\d, ]+)\]", str((stored.get("loss") or {}).get("modules")))
    return [int(size) for size in found[1].split(",")] if found else None
