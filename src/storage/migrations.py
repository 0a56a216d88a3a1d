"""The only code that knows an earlier format. Each function makes a stored thing current as it is read.

When a default changes, raise `USES["defaults"]`, and list the value that it had here.
"""

import logging
import re
import sqlite3
from collections.abc import Callable, Collection, Mapping
from typing import Any

log = logging.getLogger(__name__)

# The versions of what decides a run's result besides its config.
USES = {"defaults": 7, "provenance_features": 3, "link_weights": 2}
NOT_JUDGED = ""  # a checkpoint's `refusal`, if the gate's answer was not stored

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
    6: {},
}
_EARLIER_EXPERIMENT_VALUES: dict[int, dict[str, dict[str, Any]]] = {
    1: {"ircp_reference": {"encoder.freeze_token_table": None}}
}
_EARLIER_TASK_VALUES: dict[int, dict[str, dict[str, Any]]] = {
    4: {"execution_stage2": {"task.temperature": 0.07}},
    6: {"execution_stage2": {"data.features": 2}},
}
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
        "nearkin.datamodules.base.StepDataModule": {"drops_leaks": False},
        "nearkin.datamodules.parallel.ParallelDataModule": {},  # it has always dropped them
    },
    6: {"nearkin.datamodules.plans.PlanDataModule": {"features": 2}},
}
# By the class that `nearkin.fit` named up to format 3: the task's choice, and the class of its data.
_TASKS_OF_FIT = {
    "JisrTask": ("jisr_align", "ParallelDataModule"),
    "IRCPTask": ("ircp", "ConversationDataModule"),
    "ExecutionStage1": ("execution_stage1", "PlanDataModule"),
    "ExecutionStage2": ("execution_stage2", "PlanDataModule"),
    "LinkModelTask": ("link_model", "GoldLinkDataModule"),
}
_LAST_SETTINGS_OF_FORMAT_1 = {
    "jisr_align": "task.aligner",
    "execution_stage1": "task.init_from",
    "execution_stage2": "task.init_from",
    "ircp": "task.use_parent",
}
_JISRS_ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
_FIRST_JISR, _LAST_DEFAULTS_WITH_IT = "jisr-v1", 5
_ROUNDING_OF_CURVES = 1e-6
_FORGET = "DELETE FROM entries WHERE conversation_id = {0}.conversation_id AND message_id = {0}.message_id"
_DATABASE_TO_VERSION_2 = (
    """CREATE TABLE IF NOT EXISTS missing_parents (
        conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, parent_id TEXT NOT NULL,
        PRIMARY KEY (conversation_id, message_id))""",
    "ALTER TABLE messages ADD COLUMN speaker TEXT",
    # An entry is a message's number in the index. VACUUM may change a table's own row ids, so they cannot serve.
    """CREATE TABLE entries (
        entry INTEGER PRIMARY KEY AUTOINCREMENT, conversation_id TEXT NOT NULL, message_id TEXT NOT NULL,
        parent INTEGER, UNIQUE (conversation_id, message_id))""",
    """CREATE VIRTUAL TABLE keywords USING fts5(
        words, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'")""",
    "CREATE TABLE models (model INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, name TEXT NOT NULL)",
    # `passages` holds a float32 unit vector for each passage of the message.
    """CREATE TABLE vectors (
        entry INTEGER NOT NULL, model INTEGER NOT NULL, passages BLOB NOT NULL, PRIMARY KEY (entry, model))""",
    # So that the index follows the messages, even when a user's own SQL changes them.
    f"CREATE TRIGGER message_deleted AFTER DELETE ON messages BEGIN {_FORGET.format('old')}; END",
    f"CREATE TRIGGER message_changed AFTER UPDATE ON messages BEGIN {_FORGET.format('old')}; END",
    """CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN
        DELETE FROM vectors WHERE entry = old.entry; DELETE FROM keywords WHERE rowid = old.entry; END""",
    "PRAGMA user_version = 2",
)
# Every release that reads version 2 can ignore these, so they need no version of their own.
_DATABASE_ADDITIONS = (
    """CREATE TABLE edits (
        conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, edited_at REAL NOT NULL,
        PRIMARY KEY (conversation_id, message_id))""",
    # REPLACE removes the row that is in its way without running that row's triggers.
    f"CREATE TRIGGER message_put AFTER INSERT ON messages BEGIN {_FORGET.format('new')}; END",
    f"CREATE TRIGGER message_moved AFTER UPDATE ON messages BEGIN {_FORGET.format('new')}; END",
    """DELETE FROM entries WHERE entry IN (
        SELECT entry FROM entries JOIN messages USING (conversation_id, message_id)
        JOIN keywords ON keywords.rowid = entry WHERE words != indexed_form(text))""",
)


def current_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    lacking: dict[str, Any] = {"checksums": {}}
    if manifest["kind"] == "run":
        last = _LAST_SETTINGS_OF_FORMAT_1.get(manifest.get("choices", {}).get("task"), "task._target_")
        lacking = {"choices": {}, "uses": dict.fromkeys(USES, 1), "last_setting": last, "python_only": []}
    elif manifest["kind"] == "text encoder":
        # Format 1 ignored a model's own prompt, so its models were trained and scored without it.
        lacking |= {"own_prompt": False, "language_modules": 0}
        if isinstance(manifest.get("icp"), dict):
            manifest["icp"].setdefault("dev_coordinate_errors", None)
            manifest["icp"]["model_name"] = current_model_name(manifest["icp"].get("model_name"))
    elif manifest["kind"] == "link model":
        lacking["fitted_on"] = None
        if isinstance(encoder := manifest.get("fitted_on"), dict):
            encoder["name"] = current_model_name(encoder.get("name"))
    return lacking | manifest


def current_model_name(name: Any) -> Any:
    """A model or a database now names a version of the bundled encoder. When it named none, there was only one."""
    return _FIRST_JISR if str(name).lower() == "jisr" else name


def current_result(result: dict[str, Any], metrics: Callable[[], list[dict[str, float]]]) -> dict[str, Any]:
    """`metrics` gives the run's curves."""
    lacking: dict[str, Any] = {"warnings": [], "advice": None, "warm_start_test": {}, "test_gain_interval": None}
    if "trained" not in result:
        lacking["trained"] = _best_trained(result, metrics())
    result["data"] = {"rows": {}, "is_sample": False} | result["data"]
    return result | {name: result.get(name, value) for name, value in lacking.items()}


def _best_trained(result: dict[str, Any], curves: list[dict[str, float]]) -> dict[str, Any]:
    """If it was not the selected checkpoint, only the curves know of it, and it was never scored on test."""
    column, sign = f"dev/{result['metric']}", 1 if result["higher_is_better"] else -1
    top = max((row for row in curves if row["step"] and column in row), key=lambda row: sign * row[column], default={})
    if not top or (result["best_step"] and sign * (top[column] - result["best"]) < _ROUNDING_OF_CURVES):
        return {"step": result["best_step"], "dev": result["dev"]["best"], "test": result["test"]}
    dev = {name: top[f"dev/{name}"] for name in result["dev"]["best"] if f"dev/{name}" in top}
    return {"step": int(top["step"]), "dev": dev, "test": {}}


def current_job(record: dict[str, Any]) -> dict[str, Any]:
    return {"place": []} | record


def current_details(details: dict[str, Any], result: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if "shown" not in details:
        details["shown"] = {"step": result()["best_step"], "is_selected": True, "shipped": result()["shipped"]}
        for stage in (details["warm_start"], details["best"]):
            if "energies" in stage:
                places, hardest = range(len(stage["energies"])), {each["place"]: each for each in stage["hardest"]}
                stage["ids"] = [hardest[place]["id"] if place in hardest else f"row {place}" for place in places]
                stage |= {"domains": [""] * len(places), "suspects": [""] * len(places)}
    return details


def make_checkpoint_current(checkpoint: dict[str, Any]) -> None:
    lacking: dict[str, Any] = {"frozen": [], "weights_have_moved": True, "refusal": NOT_JUDGED, "label_weights": None}
    if "model.prototypes" in (weights := checkpoint["state_dict"]):
        kind = "graph" if "model.encoder.tokens.weight" in weights else "provenance"
        lacking |= {"plan_encoder": {"kind": kind}, "call_head": {}}
    checkpoint |= {"frozen_checksum": None} | lacking | checkpoint


def make_run_current(manifest: dict[str, Any], values: dict[str, Any]) -> None:
    """`values` is the run's config. Keys that it lacks are added by `fill_in`."""
    if manifest.get("made_by") == "fit":
        _reshape_run_of_fit(manifest, values)
    (values.get("data") or {}).pop("losses", None)  # the task now tells its data what examples to draw
    if (values.get("encoder") or {}).get("_target_") == "nearkin.plans.model.new_encoder":
        values["encoder"]["_target_"] = "nearkin.detection.model.new_encoder"
    _name_the_first_jisr(values, manifest["uses"])


def _name_the_first_jisr(values: dict[str, Any], uses: Mapping[str, int]) -> None:
    for group, key in (("encoder", "name"), ("distil", "teacher"), ("data", "z_encoder")):
        if uses["defaults"] <= _LAST_DEFAULTS_WITH_IT and key in (values.get(group) or {}):
            values[group][key] = current_model_name(values[group][key])


def _reshape_run_of_fit(manifest: dict[str, Any], values: dict[str, Any]) -> None:
    """It stored only the arguments that were given, its classes' bare names, and its loss as it printed."""
    task, data, encoder = (values[group] for group in ("task", "data", "encoder"))
    task["_target_"], data["_target_"] = task.pop("class"), data.pop("class")
    choice, its_data = _TASKS_OF_FIT.get(task["_target_"], (None, None))
    manifest["choices"] = {"task": choice} if choice else {}
    manifest["python_only"] = ["loss"] if data["_target_"] == its_data else ["task", "data", "loss"]
    for section, name in ((data, "seed"), *((task, name) for name in ("encoder", "loss", "optimizer", "teacher"))):
        section.pop(name, None)
    printed = values.pop("loss").get("modules", "")
    if found := re.match(r"(?:Matryoshka\(\s*sizes=\[([\d, ]+)\] \(loss\): )?(\w+)\(", printed):
        values["loss"] = {"_target_": found[2]}
        values["matryoshka"] = {"sizes": found[1] and [int(size) for size in found[1].split(",")]}
    values["distil"] = values.get("distil") or {"teacher": None}
    if encoder.get("lora") is None:
        encoder["lora"] = {"rank": None}
    if "layer" not in encoder:  # only a text encoder was described
        del values["encoder"]
    if data["_target_"] == "MixedDataModule":
        sets = values["data_sets"] = {name: {"weight": each} for name, each in (data.get("weights") or {}).items()}
        for name, _, key in (key.partition(".") for key in values.pop("data") if "." in key):
            sets.setdefault(name, {})[key] = data[f"{name}.{key}"]


def fill_in(
    values: dict[str, Any], uses: Mapping[str, int], choices: Mapping[str, str], like: Mapping[str, Any]
) -> None:
    """Add to a stored config the keys that `like` has and its release lacked, with the values that they stood for."""
    implied = {} if "optimizer" in values else _BEFORE_THE_OPTIMIZER_GROUP
    for key, value in (_earlier_values(uses["defaults"], choices) | implied).items():
        group, name = key.split(".")
        if name in (like.get(group) or {}):
            values.setdefault(group, {}).setdefault(name, value)


def set_back(
    values: dict[str, Any], uses: Mapping[str, int], choices: Mapping[str, str], given: Collection[str], layer: bool
) -> None:
    """Give a new config the defaults of `uses`, but for the `given` keys. `layer`: nobody chose `encoder.layer`."""
    version = uses["defaults"]
    _name_the_first_jisr(values, uses)
    for key, value in _earlier_values(version, choices).items():
        group, name = key.split(".")
        if key not in given and name in (values.get(group) or {}):
            values[group][name] = value
    if layer and version <= 4:  # `encoder=multilingual` cut any model after 5 layers. In 4, Jisr kept 8 of its own.
        is_jisrs = choices["task"] == "jisr_align" and values["encoder"]["name"] == _JISRS_ENCODER
        values["encoder"]["layer"] = 8 if is_jisrs and version == 4 else 5


def _earlier_values(version: int, choices: Mapping[str, str]) -> dict[str, Any]:
    """The dotted keys whose default was another in `version`, with the values that they had."""
    values: dict[str, Any] = {}
    for last_held in sorted(_EARLIER_VALUES, reverse=True):  # the oldest come last, and win
        if last_held >= version:
            values |= _EARLIER_VALUES[last_held]
            values |= _EARLIER_EXPERIMENT_VALUES.get(last_held, {}).get(choices.get("experiment", ""), {})
            values |= _EARLIER_TASK_VALUES.get(last_held, {}).get(choices.get("task", ""), {})
    return values


def pinned_defaults(uses: Mapping[str, int], made: Any) -> dict[str, Any]:
    """The defaults that a class had under `uses`, where they differ from today's."""
    bases = [f"{base.__module__}.{base.__name__}" for base in getattr(made, "__mro__", ())]
    arguments: dict[str, Any] = {}
    for last_held, classes in sorted(_EARLIER_ARGUMENTS.items(), reverse=True):  # the oldest come last, and win
        if last_held >= uses["defaults"]:
            arguments |= next((classes[name] for name in bases if name in classes), {})
    return arguments


def database_is_current(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_put'").fetchone() is not None


def make_database_current(connection: sqlite3.Connection, indexed_form: Callable[[str], str], name: object) -> None:
    """For writing. A new database takes the same steps from its first tables. `name` is None for a private copy."""
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version == 1 and name:
        log.warning(
            "%s changes to format 2, for its search index. Releases that read only format 1 cannot open that.", name
        )
    connection.create_function("indexed_form", 1, indexed_form)
    if not database_is_current(connection):
        for statement in (*(_DATABASE_TO_VERSION_2 if version < 2 else ()), *_DATABASE_ADDITIONS):
            connection.execute(statement)


def show_database_as_current(connection: sqlite3.Connection) -> None:
    """For reading, which leaves the file as it is."""
    if connection.execute("PRAGMA user_version").fetchone()[0] == 1:
        connection.execute("CREATE TEMP VIEW IF NOT EXISTS messages AS SELECT *, NULL AS speaker FROM main.messages")
