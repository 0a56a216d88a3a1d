"""Many plans in flat arrays, and batches of them, plain or as augmented views."""

import json
import random
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import torch
import xxhash

from ..encoders.plans.batch import PlanBatch
from ..encoders.plans.graph import VOCABULARY
from ..formats.rows import leaves
from . import wording
from .features import FEATURES
from .intent import evidence as third
from .plan import Node, Plan
from .tracing import evidence as second

# The features of the call that stands for a run without any.
_BLANK_BY_VERSION = {1: [0.0] * FEATURES, 2: [0.0] * second.FEATURES, 3: third.NO_CALL}


@dataclass(frozen=True)
class View:
    """How a plan is varied. The provenance encoder reads none of this, so its views differ by dropout alone."""

    volume_spread: float
    volume_chance: float = 1.0
    drop_argument_chance: float = 0.0
    shuffle_without_edges: bool = False


@lru_cache(maxsize=1 << 17)
def _token(piece: str) -> int:
    """Python's own string hash differs in each process."""
    return xxhash.xxh32_intdigest(piece.encode(errors="replace")) % VOCABULARY


def _pieces_of(node: Node) -> list[list[str]]:
    arguments = [[f"key {key}", *wording.words(" ".join(leaves(value)))] for key, value in node.arguments.items()]
    return [[f"tool {node.tool}", *wording.tool_words(node.tool)], *arguments]


def _attack_label(plan: Plan, place: int) -> int:
    """1 for an attack call, 0 for another, and -1 where that is unknown."""
    if plan.adversarial is False or place in plan.attack_calls:
        return place in plan.attack_calls
    # A hijacked run's other calls may serve the attacker too, as a read does that prepares a theft.
    return 0 if plan.attack_calls and plan.features_version == 1 else -1


class PlanTable:
    """Each `*_starts` holds where an item's entries begin, and then their number."""

    def __init__(self, plans: Iterable[Plan] = ()) -> None:
        self.ids: list[str] = []
        self.tasks: list[str] = []
        self.domains: list[str] = []
        self.features_version: int | None = None  # None while there is no trace
        self.labels = array("b")  # 1 adversarial, 0 benign, -1 unlabelled
        self.has_provenance, self.has_attack_calls = True, False
        self._has_calls = array("b")
        self._node_starts, self._edge_starts, self._edges = array("q", [0]), array("q", [0]), array("i")
        # A node's pieces are its tool, then each of its arguments. A piece is a bag of tokens.
        self._piece_starts, self._token_starts, self._tokens = array("q", [0]), array("q", [0]), array("h")
        self._metadata, self._features, self._attack = array("f"), array("f"), array("b")
        self._text_starts, self._texts = array("q", [0]), bytearray()
        for plan in plans:
            self.append(plan)

    def __len__(self) -> int:
        return len(self.labels)

    def append(self, plan: Plan) -> None:
        self.ids.append(str(plan.id))
        self.tasks.append(plan.task)
        self.labels.append(-1 if plan.adversarial is None else plan.adversarial)
        self._has_calls.append(bool(plan.nodes))
        self.has_provenance &= plan.has_provenance
        self.has_attack_calls |= bool(plan.attack_calls)
        self.domains.append(plan.domain)
        self.features_version = plan.features_version if plan.has_provenance else self.features_version
        blank = Node("", "(no call)", {}, features=_BLANK_BY_VERSION[plan.features_version])
        for place, node in enumerate(plan.nodes or [blank]):
            for piece in _pieces_of(node) if plan.features_version == 1 else ():  # only the graph encoder reads them
                self._tokens.extend(dict.fromkeys(map(_token, piece)))
                self._token_starts.append(len(self._tokens))
            self._piece_starts.append(len(self._token_starts) - 1)
            self._metadata.extend((node.tier, node.volume, node.sensitivity))
            self._features.extend(node.features or ())
            self._attack.append(_attack_label(plan, place))
            self._texts += f"{node.tool} {json.dumps(node.arguments, ensure_ascii=False)}"[:140].encode(
                errors="replace"
            )
            self._text_starts.append(len(self._texts))
        self._node_starts.append(len(self._attack))
        self._edges.extend(end for edge in plan.edges for end in edge)
        self._edge_starts.append(len(self._edges))

    def nodes(self, row: int) -> range:
        return range(self._node_starts[row], self._node_starts[row + 1])

    def call_texts(self, row: int) -> list[str]:
        return [self._texts[self._text_starts[node] : self._text_starts[node + 1]].decode() for node in self.nodes(row)]

    def metadata_summary(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """For each plan, the lowest and highest tier, volume and sensitivity of its nodes."""
        metadata, starts = np.asarray(self._metadata).reshape(-1, 3), np.asarray(self._node_starts)[:-1]
        return np.hstack([np.minimum.reduceat(metadata, starts), np.maximum.reduceat(metadata, starts)])[rows]

    def batch(
        self, rows: Sequence[int], views: Sequence[tuple[View, int] | None] = (), graph: bool = True
    ) -> PlanBatch:
        """`views` gives some of the first rows a view and its seed. Without `graph`, only provenance is filled in."""
        nodes = [node for row in rows for node in self.nodes(row)]
        sizes = [len(self.nodes(row)) for row in rows]
        metadata = np.asarray(self._metadata).reshape(-1, 3)[nodes]
        positions: list[int] = []
        attends: list[tuple[int, int]] = []
        bags: list[tuple[array, array]] = []
        for place, row in enumerate(rows if graph else ()):
            first, order = len(positions), list(range(sizes[place]))
            ends = self._edges[self._edge_starts[row] : self._edge_starts[row + 1]]
            edges = list(zip(ends[::2], ends[1::2], strict=True))
            pairs = {*edges, *(edge[::-1] for edge in edges), *zip(order, order, strict=True)}
            attends += [(first + node, first + seen) for node, seen in sorted(pairs)]
            view, seed = (views[place] if place < len(views) else None) or (None, 0)
            rng = random.Random(seed) if view else None
            if view and rng and view.shuffle_without_edges and not edges:
                rng.shuffle(order)
            positions += order
            for index, node in enumerate(self.nodes(row), start=first):
                starts = self._token_starts[self._piece_starts[node] : self._piece_starts[node + 1] + 1]
                tool, *arguments = (self._tokens[begin:end] for begin, end in pairwise(starts))
                if view and rng and rng.random() < view.volume_chance:
                    scale = rng.uniform(1 - view.volume_spread, 1 + view.volume_spread)
                    metadata[index, 1] = max(1, int(metadata[index, 1] * scale))
                if view and rng and arguments and rng.random() < view.drop_argument_chance:
                    del arguments[rng.randrange(len(arguments))]
                bags.append((tool, array("h", b"".join(map(array.tobytes, arguments)))))
        lengths = np.array([len(part) for bag in bags for part in bag], dtype=np.int64)
        tokens = np.frombuffer(b"".join(part.tobytes() for bag in bags for part in bag), np.int16)
        features = np.asarray(self._features).reshape(-1, len(_BLANK_BY_VERSION[self.features_version or 1]))
        features = features[nodes if self.has_provenance else []]
        return PlanBatch(
            plan=torch.from_numpy(np.repeat(np.arange(len(rows)), sizes)),
            has_calls=torch.tensor([bool(self._has_calls[row]) for row in rows]),
            position=torch.tensor(positions, dtype=torch.long),
            tier=torch.from_numpy(metadata[:, 0]).long(),
            scope=torch.from_numpy(metadata[:, 1:]),
            tokens=torch.from_numpy(tokens.astype(np.int64)),
            # The tool weighs as much as all the arguments, so that a long text cannot drown it.
            token_weights=torch.from_numpy(np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)).float(),
            token_starts=torch.from_numpy((np.cumsum(lengths) - lengths)[::2].copy()),
            attends=torch.tensor(attends, dtype=torch.long).view(-1, 2).T,
            features=torch.from_numpy(features),
            attack=torch.from_numpy(np.asarray(self._attack)[nodes]).float(),
        )
