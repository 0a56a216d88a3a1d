"""The IRCP task: a sentence transformer whose cosine follows the distance between messages' coordinates."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..bounds import DropoutRate, Flag, NonNegative, checked
from ..conversations.embedding import coordinate_warning
from ..conversations.evaluation import ScoredSplit
from ..conversations.flows.states import without_topics
from ..conversations.messages import Messages
from ..conversations.model import SentenceTransformerICP
from ..datamodules.conversations import ConversationDataModule, MessageBatch
from ..defaults import defaults_of
from ..encoders.hardware import to_device
from ..encoders.text import TextEncoder
from ..encoders.text.lora import has_adapters
from ..encoders.text.prompts import require_prompts_among
from ..errors import InputError
from ..losses import Combined, PearsonLoss
from ..losses.contract import apply_loss, input_kind, named_losses
from ..metrics.chance import Chance
from ..metrics.correlation import pearson, spearman
from ..reports.conversation import conversation_sections, tree_to_draw
from ..reports.page import Section
from ..storage.run_folder import RunFolder
from .base import Task
from .evaluation import Evaluation
from .optimisation import optimiser_defaults
from .suiting import require_data, require_text_encoder
from .teacher import Teacher

_DEFAULTS = defaults_of("task/ircp", "task")
_CEILING_WORTH_A_WARNING = 0.95
_CONTEXT_TEMPERATURE = 0.1
_WEIGHT_OF_NEIGHBOURS, _WEIGHT_OF_PLACE = 0.5, 0.7


@dataclass(kw_only=True)
class _StructureEvaluation(Evaluation):
    vectors: np.ndarray  # of the split's messages


class IRCPTask(Task):
    """Trains a sentence transformer whose cosines follow the distance between messages in their conversation.

    The run keeps the checkpoint with the highest Spearman correlation on the dev set. The other arguments are those of
    `Task`.

    Args:
        encoder: A `TextEncoder`.
        loss: Any loss, or a `Combined` of several. Each gets the examples that it takes. The default is Pearson.
        head_lr_factor: The heads learn this many times as fast as the encoder.
        distillation: The weight of staying near the frozen encoder's vectors, which keeps their meaning.
        coordinate_weight: The weight of the coordinate head's error, where the data has coordinates.
        structure_projection: False trains the encoder's own vectors alone, as the published recipe does.
        freeze_encoder: Train the heads alone.
        use_parent: The heads also see each message's parent.
        head_dropout, head_decay: Keep the heads' first layer from learning the training messages by heart.
        context_weight: The weight of making messages alike that are said in like surroundings, which helps `flows`.

    >>> task = IRCPTask(TextEncoder("all-MiniLM-L6-v2", layer=2))
    >>> task.model.encode(["Thanks, that is all."]).shape
    (1, 384)
    """

    metric = "spearman"
    may_fall_by = MappingProxyType({"reply_retrieval": 0.03})
    lower_is_better = ("coordinate_error", "coordinate_error_of_mean")
    trainer_defaults = defaults_of("task/ircp", "trainer")
    usage = "nearkin search QUERY --database DATABASE --model {model}"
    data: ConversationDataModule
    optional_weights = ("model.heads.",)

    @checked("task")
    def __init__(
        self,
        encoder: TextEncoder,
        head_lr_factor: NonNegative = _DEFAULTS["head_lr_factor"],
        distillation: NonNegative = _DEFAULTS["distillation"],
        coordinate_weight: NonNegative = _DEFAULTS["coordinate_weight"],
        structure_projection: Flag = _DEFAULTS["structure_projection"],
        freeze_encoder: Flag = _DEFAULTS["freeze_encoder"],
        use_parent: Flag = _DEFAULTS["use_parent"],
        head_dropout: DropoutRate = _DEFAULTS["head_dropout"],
        head_decay: NonNegative = _DEFAULTS["head_decay"],
        *,
        loss: Any = None,
        context_weight: NonNegative = _DEFAULTS["context_weight"],
        **common: Any,
    ) -> None:
        require_text_encoder(self, encoder)
        loss = Combined(pearson=PearsonLoss()) if loss is None else loss
        super().__init__(None, loss, **optimiser_defaults(_DEFAULTS) | common)
        if freeze_encoder and not structure_projection:
            raise InputError(
                "With a frozen encoder and no structure projection, no vector can change. Allow one of them."
            )
        if freeze_encoder and has_adapters(encoder):
            raise InputError("task.freeze_encoder would freeze the adapters of encoder.lora too. Leave out one.")
        config = {"model_name": encoder.name, "freeze_encoder": freeze_encoder, "use_parent": use_parent}
        self.model = SentenceTransformerICP(config, _encoder=encoder)
        self.model.heads.dropout.p = head_dropout
        self.model.heads.structure_projection.requires_grad_(structure_projection)
        self.head_lr_factor, self.distillation, self.coordinate_weight = head_lr_factor, distillation, coordinate_weight
        self.structure_projection, self.head_decay = structure_projection, head_decay
        self.freeze_encoder, self.use_parent = freeze_encoder, use_parent
        self.context_weight = context_weight
        # Each by the name of its data set
        self._tokens: dict[str, list[np.ndarray]] = {}
        self._frozen_vectors: dict[str, Tensor] = {}
        self._frozen_dev: dict[str, Tensor] = {}
        self._contexts: dict[str, Tensor] = {}

    @property
    def encoder(self) -> TextEncoder:
        return self.model.encoder

    def forward(self, texts: Sequence[str], parents: Sequence[str | None] | None = None) -> Tensor:
        return self.model(texts, parents)[0]

    def cut_to(self, size: int) -> AbstractContextManager:
        """A block in which the vectors have only their first `size` entries."""
        return self.model.heads.register_forward_hook(
            lambda heads, inputs, both: (nn.functional.normalize(both[0][:, :size], dim=1), both[1])
        )

    def bind(self, data: ConversationDataModule) -> None:
        require_data(self, data, ConversationDataModule)
        if self.use_parent and data.messages is None:
            raise InputError("task.use_parent needs each message's parent, which pair files lack. Use data.database.")
        data.serve(set(map(input_kind, named_losses(self.loss).values())))
        self._frozen_vectors, self._frozen_dev = {}, {}

    def prepare(self, data: ConversationDataModule) -> None:
        encoder, heads = self.encoder, self.model.heads
        require_prompts_among(encoder, ())
        self.coordinate_weight *= not np.isnan(data.coordinates[data.train_rows]).all()
        heads.coordinate_head.requires_grad_(bool(self.coordinate_weight))
        if not self.coordinate_weight and not self.structure_projection:
            heads.requires_grad_(False)
        self.model.label_weights, self.model.predicts_coordinates = data.settings.weights, bool(self.coordinate_weight)
        self.model.seen_conversations = np.union1d(self.model.seen_conversations, data.seen_keys())
        texts = [data.texts[row] for row in data.train_rows]
        tokens = self._tokens[data.set_name] = [np.array(ids, dtype=np.int32) for ids in encoder.tokenizer(texts)]
        cut = sum(len(ids) == encoder.tokenizer.max_length for ids in tokens)
        data.count("training messages cut at encoder.max_length", cut)
        learns_context = self.context_weight and self.structure_projection and data.messages is not None
        if (self.distillation or self.freeze_encoder or learns_context) and data.set_name not in self._frozen_vectors:
            with self.trainer.precision_plugin.forward_context():
                self._frozen_vectors[data.set_name] = nn.functional.normalize(encoder.encode(texts), dim=1)
        if learns_context:
            self._contexts[data.set_name] = contexts_of(data, self._frozen_vectors[data.set_name])

    def parameter_groups(self) -> list[dict[str, Any]]:
        heads, fast = self.model.heads, {"lr": self.lr * self.head_lr_factor}
        first = {heads.hidden.weight}
        parts: list[tuple[set[Any], dict[str, float]]] = [
            (set(self.encoder.parameters()), {}),
            (set(heads.parameters()) - first, fast),
            (first, fast | {"weight_decay": self.head_decay}),
        ]
        groups = super().parameter_groups()
        return [
            group | settings | {"params": [each for each in group["params"] if each in members]}
            for members, settings in parts
            for group in groups
        ]

    def _base_vectors(self, rows: np.ndarray) -> Tensor:
        """The encoder's unit vectors of training messages, and zero for row -1. Each is encoded once."""
        distinct, places = np.unique(rows, return_inverse=True)
        known = self.data.train_rows.searchsorted(distinct[distinct >= 0])
        if self.freeze_encoder:
            vectors = to_device(self._frozen_vectors[self.data.set_name][known], self.device)
        else:
            encoder, tokens = self.encoder, self._tokens[self.data.set_name]
            vectors = nn.functional.normalize(encoder(encoder.pack([tokens[row] for row in known])), dim=1)
        padded = nn.functional.pad(vectors, (0, 0, len(distinct) - len(known), 0))
        return padded.index_select(0, to_device(torch.from_numpy(places.ravel()), self.device)).unflatten(0, rows.shape)

    def training_step(self, batch: MessageBatch, index: int) -> Tensor:
        data, own = self.data, batch.messages[batch.mine]
        rows = np.stack([own, data.messages.parents[own]]) if self.use_parent and data.messages else own[None]
        vectors, predicted = map(self.gather, self.model.heads(*self._base_vectors(rows)))
        with torch.autocast(self.device.type, enabled=False):
            losses = named_losses(self.loss).items()
            terms = {name: apply_loss(loss, batch.examples(input_kind(loss), vectors)) for name, loss in losses}
            if self.distillation:
                places = data.train_rows.searchsorted(batch.messages)
                frozen = to_device(self._frozen_vectors[data.set_name][places], self.device)
                terms["distillation"] = self.distillation * (1 - (vectors * frozen).sum(2)).mean()
            if data.set_name in self._contexts:
                contexts = self._contexts[data.set_name][data.train_rows.searchsorted(batch.messages[:, 0])]
                terms["context"] = self.context_weight * context_loss(vectors[:, 0], to_device(contexts, self.device))
            if self.coordinate_weight:
                true = to_device(torch.tensor(data.coordinates[batch.messages], dtype=torch.float32), self.device)
                errors = (predicted - true.nan_to_num()).square() * ~true.isnan()
                terms["coordinates"] = self.coordinate_weight * errors.sum() / (~true.isnan()).sum().clamp(min=1)
        if isinstance(teacher := self.parts.get("teacher"), Teacher):
            texts = [data.texts[row] for row in batch.messages.ravel()]
            teacher.observe(vectors.flatten(0, 1), teacher.vectors(texts, None, self.device))
        return self.add_up(terms)

    def evaluate(self, split: str) -> Evaluation:
        scored = self.data.scored[split]
        base = self._frozen_dev.get(self.data.set_name) if split == "dev" else None
        if base is None:
            base = nn.functional.normalize(self.encoder.encode(scored.texts), dim=1).to(self.device)
            if split == "dev" and self.freeze_encoder:
                self._frozen_dev[self.data.set_name] = base
        parents = None if scored.parents is None else nn.functional.pad(base, (0, 0, 0, 1))[scored.parents]
        units, coordinates = self.model.heads(base, parents)
        vectors, predicted = units.cpu().numpy(), coordinates.cpu().numpy()
        figures = scored.figures(vectors, predicted if self.model.predicts_coordinates else None)
        rows = np.column_stack([scored.cosines(vectors), scored.pairs.labels])
        details = {"cosines": rows[:2000, 0].round(4).tolist(), "labels": rows[:2000, 1].round(4).tolist()}
        warnings = [*_tied_labels_warning(scored), *coordinate_warning(_coordinate_errors(figures), f"the {split} set")]
        if "reply_retrieval" not in figures:
            warnings.append(
                "The data names no replies, so the gate could not check that the vectors keep their meaning."
            )
        return _StructureEvaluation(
            figures, rows, scored.groups, details, scored.highest_spearman, warnings, ids=scored.ids, vectors=vectors
        )

    def against_chance(self, evaluation: Evaluation) -> Chance | None:
        if not isinstance(evaluation, _StructureEvaluation):  # a subclass scores in its own way
            return super().against_chance(evaluation)
        return self.data.scored["dev"].against_chance(evaluation.vectors)

    def statistic(self, rows: np.ndarray) -> float:
        return spearman(rows[:, 0], rows[:, 1])

    def other_statistics(self) -> dict[str, Any]:
        return {"pearson": lambda rows: pearson(rows[:, 0], rows[:, 1])}

    def export(self, folder: Path) -> None:
        self.model.dev_coordinate_errors = _coordinate_errors(self.latest.figures if self.latest else {})
        self.model.save(folder)

    def load_exported(self, folder: Path) -> None:
        self.model, self._frozen_dev = SentenceTransformerICP.load(folder, "cpu"), {}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["label_weights"] = [float(weight) for weight in self.model.label_weights]
        checkpoint["seen_conversations"] = torch.from_numpy(self.model.seen_conversations)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.model.predicts_coordinates = "model.heads.coordinate_head.weight" in checkpoint["state_dict"]
        super().on_load_checkpoint(checkpoint)
        if checkpoint["label_weights"] is not None:
            self.model.label_weights = checkpoint["label_weights"]
            self.model.seen_conversations = checkpoint["seen_conversations"].cpu().numpy()

    def report(self, run: RunFolder) -> list[Section]:
        messages = self.data.messages
        return conversation_sections(run, None if messages is None else tree_to_draw(messages, self.data.splits["dev"]))


def _coordinate_errors(figures: dict[str, float]) -> tuple[float, float] | None:
    if "coordinate_error" not in figures:
        return None
    return figures["coordinate_error"], figures["coordinate_error_of_mean"]


def _tied_labels_warning(scored: ScoredSplit) -> list[str]:
    if scored.highest_spearman > _CEILING_WORTH_A_WARNING:
        return []
    return [
        f"The labels take only {len(np.unique(scored.pairs.labels))} values, so Spearman's correlation has a ceiling "
        f"of {scored.highest_spearman:.4f}. Graded labels would let it tell good models apart."
    ]


def _described_in_context(messages: Messages, vectors: np.ndarray) -> np.ndarray:
    """Each message's own vector without its topic, those of its parent and its first reply, and its place."""
    own, replies = without_topics(vectors, messages.conversation), messages.first_replies()
    or_none = np.vstack([own, np.zeros_like(own[:1])])  # row -1
    place = np.column_stack([messages.coordinates[:, 0], messages.parents < 0, replies < 0])
    neighbours = _WEIGHT_OF_NEIGHBOURS * np.hstack([or_none[messages.parents], or_none[replies]])
    return np.hstack([own, neighbours, _WEIGHT_OF_PLACE * place]).astype(np.float32)


def contexts_of(data: ConversationDataModule, frozen_vectors: Tensor) -> Tensor:
    """A unit vector for each of `data.train_rows`."""
    assert data.messages is not None
    training = Messages([data.messages.conversations[number] for number in sorted(data.splits["train"])])
    described = torch.from_numpy(_described_in_context(training, frozen_vectors.float().numpy()))
    return nn.functional.normalize(described - described.mean(0), dim=1)


def context_loss(vectors: Tensor, contexts: Tensor) -> Tensor:
    """By its text alone, each message must pick out the others of the batch that have a context like its own."""
    is_itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    found, wanted = (
        (rows @ rows.T / _CONTEXT_TEMPERATURE).masked_fill(is_itself, -1e4) for rows in (vectors, contexts)
    )
    return nn.functional.kl_div(found.log_softmax(1), wanted.softmax(1), reduction="batchmean")
