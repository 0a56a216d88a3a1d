"""The modules that have moved since the first release, which stay importable under their old names."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each old module, and the modules that hold its names today, separated by spaces.
MOVED = {
    "alignment.band": "alignment.candidates",
    "alignment.documents": "formats.documents.document formats.documents.inputs formats.documents.splitting",
    "alignment.formats": "formats.documents.writers",
    "alignment.inputs": "formats.documents.inputs",
    "alignment.languages": "formats.languages",
    "alignment.scoring": "metrics.links",
    "conversations.export_files": "formats.chats.export_files",
    "conversations.fields": "formats.chats.fields",
    "conversations.formats": "formats.chats.entries formats.chats.fields formats.chats.message_rows",
    "conversations.message_rows": "formats.chats.message_rows",
    "conversations.times": "formats.chats.times",
    "conversations.waiting_rows": "formats.chats.waiting_rows",
    "datamodules.gold_sets": "alignment.gold_sets",
    "datamodules.hard_negatives": "alignment.hard_negatives",
    "datamodules.pair_corpus": "alignment.pair_corpus",
    "datamodules.pair_rows": "formats.sentence_pairs",
    "encoders.backbones": "encoders.text.backbones",
    "encoders.chunks": "encoders.text.chunks",
    "encoders.dropout": "encoders.text.dropout",
    "encoders.graph": "encoders.plans.graph",
    "encoders.plan_batch": "encoders.plans.batch",
    "encoders.pretrained": "encoders.text.pretrained",
    "encoders.provenance": "encoders.plans.provenance",
    "encoders.recompute": "encoders.text.recompute",
    "encoders.serving": "encoders.text.serving",
    "encoders.tokenizer": "encoders.text.tokenizer",
    "encoders.unpadded": "encoders.text.unpadded",
    "metrics.structure": "conversations.evaluation",
    "plans": "detection",
    "plans.blocks": "formats.traces.blocks",
    "plans.context": "detection.context",
    "plans.detector": "detection.detector",
    "plans.events": "formats.traces.events",
    "plans.model": "detection.model",
    "plans.pairing": "formats.traces.pairing",
    "plans.passages": "detection.passages",
    "plans.phrases": "detection.phrases",
    "plans.plan": "detection.plan",
    "plans.provenance": "detection.provenance detection.features",
    "plans.reading": "detection.reading",
    "plans.table": "detection.table",
    "plans.trace": "formats.traces.reader",
    "plans.unread": "formats.traces.unread",
    "plans.verdict_formats": "formats.traces.verdicts",
    "plans.wording": "detection.wording",
    "storage.outputs": "formats.outputs",
    "storage.paths": "formats.paths",
    "storage.python_values": "formats.python_values",
    "storage.rows": "formats.rows",
    "storage.splits": "splits",
    "storage.tables": "formats.tables",
    "storage.text": "formats.text",
    "training.build": "config.objects training.trainer",
    "training.config": "config.compose config.resuming",
    "training.defaults": "storage.migrations",
    "training.launch": "config.launch training.claim",
    "training.overrides": "config.command_line",
    "training.progress": "training.callbacks.progress",
    "training.selection": "training.callbacks.selection training.gate training.evidence",
    "training.slurm": "config.slurm",
    "training.steps": "tasks.steps",
    "training.sweep": "config.sweep",
}


def current_name(target: str) -> str:
    """The dotted name of a class or a function, with a moved module replaced by its first new home.

    >>> current_name("nearkin.plans.model.new_encoder")
    'nearkin.detection.model.new_encoder'
    """
    module, _, name = target.rpartition(".")
    homes = _homes_of(module)
    return f"{homes[0]}.{name}" if homes else target


def _homes_of(module: str) -> list[str]:
    package, _, rest = module.partition(".")
    return [f"{package}.{home}" for home in MOVED.get(rest, "").split()] if package == "nearkin" else []


class _Forwarder(MetaPathFinder, Loader):
    """Imports an old name as a module that looks each attribute up in the new homes."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if _homes_of(name) else None

    def exec_module(self, module: ModuleType) -> None:
        def look_up(attribute: str) -> Any:
            for home in () if attribute.startswith("__") else map(import_module, _homes_of(module.__name__)):
                if hasattr(home, attribute):
                    return getattr(home, attribute)
            raise AttributeError(f"module {module.__name__!r} has no attribute {attribute!r}")

        vars(module)["__getattr__"] = look_up


def forward_old_names() -> None:
    sys.meta_path.append(_Forwarder())
