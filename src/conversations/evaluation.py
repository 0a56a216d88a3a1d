"""How well vectors follow the similarity label, and what meaning they have kept."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..formats.paths import find_files
from ..formats.tables import TABLE_SUFFIXES
from ..metrics.bootstrap import bootstrap_spread
from ..metrics.chance import Chance
from ..metrics.correlation import pearson, spearman
from ..metrics.retrieval import reply_retrieval
from ..storage.parts import is_database
from .database import read_messages
from .flows.states import cluster_by_role, find_states
from .flows.summary import acts_of, agreement, read_acts
from .messages import Messages, frozen_encoder, were_seen
from .model import SentenceTransformerICP
from .pairs import Pairs, PairSettings, require_spread, scoring_pairs
from .prepared import PairFiles

log = logging.getLogger(__name__)

_DEALS = 100
# Reply retrieval compares every message with every other, so a larger split is scored on its first conversations.
_MESSAGES_SCORED = 5000


@dataclass
class ScoredSplit:
    """Messages and labelled pairs of them. Pair files give no `parents`."""

    texts: list[str]
    coordinates: np.ndarray
    pairs: Pairs
    groups: np.ndarray  # of each pair
    parents: np.ndarray | None = None

    @classmethod
    def of_conversations(
        cls, messages: Messages, conversations: Sequence[int], settings: PairSettings, name: str
    ) -> Self:
        before = np.cumsum([0, *np.diff(messages.starts)[list(conversations)]])[:-1]
        chosen = [number for number, size in zip(conversations, before, strict=True) if size < _MESSAGES_SCORED]
        if len(chosen) < len(conversations):
            log.info("Of %s, the first %d of %d conversations are scored.", name, len(chosen), len(conversations))
        rows, pairs = messages.rows_of(chosen), scoring_pairs(messages, chosen, settings)
        require_spread(pairs.labels, name)
        parents = np.where(messages.parents[rows] < 0, -1, rows.searchsorted(messages.parents[rows]))
        local = Pairs(rows.searchsorted(pairs.rows), pairs.labels)
        return cls(
            [messages.texts[row] for row in rows],
            messages.coordinates[rows],
            local,
            messages.conversation[pairs.rows[:, 0]],
            parents,
        )

    @classmethod
    def of_pairs(cls, files: PairFiles, pairs: Pairs, name: str) -> Self:
        require_spread(pairs.labels, name)
        rows = np.unique(pairs.rows)
        groups = np.unique(np.array(files.groups, dtype=object)[pairs.rows[:, 0]], return_inverse=True)[1]
        return cls(
            [files.texts[row] for row in rows],
            files.coordinates[rows],
            Pairs(rows.searchsorted(pairs.rows), pairs.labels),
            groups,
        )

    @property
    def parent_texts(self) -> list[str | None] | None:
        return None if self.parents is None else [self.texts[row] if row >= 0 else None for row in self.parents]

    @cached_property
    def ids(self) -> list[str]:
        """Of the pairs: the places of their two messages in the split."""
        return [f"{first}-{second}" for first, second in self.pairs.rows.tolist()]

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", *vectors[self.pairs.rows.T])

    def figures(self, vectors: np.ndarray, predicted: np.ndarray | None = None) -> dict[str, float]:
        cosines, labels = self.cosines(vectors), self.pairs.labels
        figures = {"spearman": spearman(cosines, labels), "pearson": pearson(cosines, labels)}
        if self.parents is not None and (self.parents >= 0).any():
            figures["reply_retrieval"] = float(reply_retrieval(vectors, self.parents))
        known = ~np.isnan(self.coordinates[:, 0])
        if predicted is not None and known.any():
            true = self.coordinates[known]
            figures["coordinate_error"] = float(np.abs(predicted[known] - true).mean())
            figures["coordinate_error_of_mean"] = float(np.abs(true.mean(0) - true).mean())
        return figures

    def against_chance(self, vectors: np.ndarray) -> Chance:
        """Spearman's correlation, with the widest of three spreads, since pairs can be related in several ways."""
        cosines, labels, rng = self.cosines(vectors), self.pairs.labels, np.random.default_rng(0)
        labels_dealt = 1 / np.sqrt(len(labels) - 1)
        # Mantel's test: pairs that share a message stay related when the vectors are dealt to other messages.
        vectors_dealt = np.std([spearman(self.cosines(rng.permutation(vectors)), labels) for _ in range(_DEALS)])
        groups_resampled = bootstrap_spread(lambda rows: spearman(cosines[rows], labels[rows]), self.groups)
        spread = max(labels_dealt, vectors_dealt, groups_resampled)
        return Chance("spearman", spearman(cosines, labels), 0.0, float(spread))

    @cached_property
    def highest_spearman(self) -> float:
        """Cosines seldom tie, so tied labels keep the correlation below 1."""
        return spearman(np.arange(len(self.pairs.labels)), np.sort(self.pairs.labels))

    def figures_of(self, model: SentenceTransformerICP) -> dict[str, float]:
        return self.figures(*model.encode_with_coordinates(self.texts, self.parent_texts))


def compare_with_frozen(
    paths: list[Path],
    name: str,
    base: str | None,
    everything: bool,
    query: str | None,
    encoding: str,
    device: str | None,
    acts: Path | None = None,
    states: int = 20,
) -> dict[str, dict[str, Any]]:
    """The figures of a model and of the encoder that it began as, on a database or on pair files."""
    files = find_files(paths, TABLE_SUFFIXES)
    if len(files) > 1 and any(map(is_database, files)):
        raise InputError("Give one database, or pair files.")
    is_table = any(suffix.lower() in TABLE_SUFFIXES for suffix in files[0].suffixes)
    messages = None if is_table else read_messages(files[0], query)
    if acts is not None and messages is None:
        raise InputError("--acts needs whole conversations, which pair files lack. Give a database.")
    labels = None if acts is None else read_acts(acts, encoding)
    model = SentenceTransformerICP.for_inference(name, device)
    frozen: str | None = base or model.config["model_name"]
    seen = model.seen_conversations[: 0 if everything else None]
    all_seen = InputError(
        f"{name} was trained or selected on every conversation of {files[0]}. Use --all to score them anyway."
    )
    if messages is None:
        if model.config["use_parent"]:
            raise InputError(f"{name} needs each message's parent, which pair files lack. Give a database.")
        read = PairFiles(encoding)
        pairs = read.read(files)[0]
        is_new = ~were_seen(read.conversation_ids, read.texts, seen)[pairs.rows].any(1)
        if len(is_new) and not is_new.any():
            raise all_seen
        log.info("Scoring %d of %d pairs.", is_new.sum(), len(is_new))
        split = ScoredSplit.of_pairs(read, Pairs(pairs.rows[is_new], pairs.labels[is_new]), str(files[0]))
    else:
        messages.measure_consistency(lambda: frozen_encoder(base, device) if base else model.z_encoder(device))
        is_new = ~were_seen(messages.conversation_ids(), messages.texts, seen)[messages.starts[:-1]]
        if not (unseen := np.flatnonzero(is_new).tolist()):
            raise all_seen
        log.info("Scoring %d of %d conversations.", len(unseen), len(messages.conversations))
        split = ScoredSplit.of_conversations(messages, unseen, PairSettings(model.label_weights), str(files[0]))
    models = {"model": model}
    if frozen is None:
        log.warning("%s began as a local folder that it does not name. Give that as --base to score it too.", name)
    else:
        models["frozen"] = SentenceTransformerICP.for_inference(frozen, device)
    columns: dict[str, dict[str, Any]] = {column: split.figures_of(each) for column, each in models.items()}
    if messages is not None and labels is not None:
        scored = Messages([messages.conversations[number] for number in unseen])
        true = acts_of(scored, labels)
        for column, each in models.items():
            vectors = each.encode(scored.texts, scored.parent_texts(range(len(scored))))
            columns[column]["act_ami"] = agreement(find_states(scored, vectors, states).of_messages, true)
            columns[column]["act_ami_of_vectors_alone"] = agreement(
                cluster_by_role(scored, vectors, states).of_messages, true
            )
    return columns
