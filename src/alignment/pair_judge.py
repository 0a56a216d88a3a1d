"""Whether two texts translate each other, wholly or in part, by their cosine and the evidence of their tokens.

`benchmarks/fit_pair_judge.py` has the recipe of the bundled weights.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..encoders.pooling import centre
from ..formats.documents.document import Link
from ..storage.weights import load_weights
from .embedding import EmbeddedPair, Side
from .token_match import mean_token

WEIGHTS = Path(__file__).parent / "weights" / "pair_judge.safetensors"
WHOLE, PARTLY, UNRELATED = range(3)
_FEWEST_FOR_A_LEVEL = 8
_USUAL_COSINE, _USUAL_EVIDENCE = 0.7, 0.25


class PairFeatures(NamedTuple):
    """They are the same whichever side is the source. A token's evidence is how far its best match is above chance."""

    cosine: float
    evidence_of_weaker_side: float
    evidence_of_stronger_side: float
    evidence_of_weakest_half: float  # of either side
    evidence_of_weakest_end: float  # the first or the last third
    fall_between_halves: float
    unmatched_share_of_weaker_side: float
    unmatched_share_of_stronger_side: float
    stretch: float  # the log of the ratio of their lengths, against the usual one, without its sign
    evidence_lacking_on_longer_side: float
    log_tokens: float
    # Of the better pairs among those that are judged together, which tells a good encoder from a weak one.
    usual_cosine: float
    usual_evidence: float


class PairJudge(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, hidden: int = 16) -> None:
        super().__init__()
        features = len(PairFeatures._fields)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.linear = nn.Linear(features, 3)
        self.curved = nn.Sequential(nn.Linear(features, hidden), nn.Tanh(), nn.Linear(hidden, 3, bias=False))

    def forward(self, features: Tensor) -> Tensor:
        """[pairs, 3] logits of `WHOLE`, `PARTLY` and `UNRELATED`."""
        standard = (features - self.mean) / self.deviation
        return self.linear(standard) + self.curved(standard)


@cache
def bundled_judge() -> PairJudge:
    with torch.random.fork_rng(devices=[]):
        judge = PairJudge()
    judge.load_state_dict(load_weights(WEIGHTS))
    return judge.requires_grad_(False)


def judge_links(pair: EmbeddedPair, links: Sequence[Link]) -> Tensor:
    """[links, 3] probabilities. No link may be null."""
    return bundled_judge()(pair_features(pair, links)).softmax(1) if links else torch.empty(0, 3)


def link_cosine(link: Link, units: tuple[Tensor, Tensor]) -> float:
    source, target = units[0][list(link.source)].sum(0), units[1][list(link.target)].sum(0)
    return float(torch.cosine_similarity(source, target, dim=0))


def pair_features(pair: EmbeddedPair, links: Sequence[Link]) -> Tensor:
    """[links, features]."""
    evidence = _evidence_of_tokens(pair.sides, links)
    cosines = np.array([link_cosine(link, pair.units) for link in links])
    lengths = np.array(
        [[_characters(side, rows) for side, rows in zip(pair.sides, link[:2], strict=True)] for link in links]
    )
    log_ratios = np.log(lengths[:, 0] / lengths[:, 1])
    usual_cosine, usual_evidence = _USUAL_COSINE, _USUAL_EVIDENCE
    # Languages differ far more in characters than in tokens.
    usual_ratio = np.subtract(*(np.log(sum(map(len, side.texts)) / len(side.tokens)) for side in pair.sides))
    if len(links) >= _FEWEST_FOR_A_LEVEL:
        better = np.argsort(cosines)[-max(len(links) // 3, _FEWEST_FOR_A_LEVEL // 2) :]
        usual_cosine, usual_ratio = np.median(cosines[better]), np.median(log_ratios[better])
        usual_evidence = np.median([np.concatenate(evidence[place]).clip(0).mean() for place in better])
    rows = [
        _features(cosine, of_tokens, log_ratio - usual_ratio, usual_cosine, usual_evidence)
        for cosine, of_tokens, log_ratio in zip(cosines, evidence, log_ratios, strict=True)
    ]
    return torch.from_numpy(np.array(rows, np.float32))


def _characters(side: Side, rows: Sequence[int]) -> int:
    return 5 + sum(len(side.texts[row]) for row in rows)


def _evidence_of_tokens(sides: tuple[Side, Side], links: Sequence[Link]) -> list[list[np.ndarray]]:
    """For each link and each side, how far each token's best cosine in the other side is above chance."""
    means = [mean_token(side.tokens) for side in sides]
    samples = [
        centre(side.tokens[:: len(side.tokens) // 256 + 1].float(), mean)
        for side, mean in zip(sides, means, strict=True)
    ]
    found = []
    for link in links:
        tokens = [
            centre(torch.cat([side.tokens[side.starts[row] : side.starts[row + 1]] for row in rows]).float(), mean)
            for side, rows, mean in zip(sides, link[:2], means, strict=True)
        ]
        cosines, of_link = tokens[0] @ tokens[1].T, []
        for own, best, sample in zip(tokens, (cosines.amax(1), cosines.amax(0)), samples[::-1], strict=True):
            deviation, average = torch.std_mean(own @ sample.T, dim=1, correction=0)
            of_link.append((best - average - 2 * deviation).numpy())
        found.append(of_link)
    return found


def _features(
    cosine: float, above_chance: list[np.ndarray], log_ratio: float, usual_cosine: float, usual_evidence: float
) -> PairFeatures:
    evidence = [side.clip(0) for side in above_chance]
    means, unmatched = [side.mean() for side in evidence], [(side < 0.08).mean() for side in evidence]
    halves, ends = ([_of_both_ends(side, parts) for side in evidence] for parts in (2, 3))
    longer = int(log_ratio < 0)
    return PairFeatures(
        cosine=cosine,
        evidence_of_weaker_side=min(means),
        evidence_of_stronger_side=max(means),
        evidence_of_weakest_half=np.min(halves),
        evidence_of_weakest_end=np.min(ends),
        fall_between_halves=np.ptp(halves, axis=1).max(),
        unmatched_share_of_weaker_side=max(unmatched),
        unmatched_share_of_stronger_side=min(unmatched),
        stretch=min(abs(log_ratio), 1.5),
        evidence_lacking_on_longer_side=means[1 - longer] - means[longer],
        log_tokens=np.log(min(len(evidence[0]) + len(evidence[1]), 200)),
        usual_cosine=max(usual_cosine, 0.5),
        usual_evidence=max(usual_evidence, 0.15),
    )


def _of_both_ends(evidence: np.ndarray, parts: int) -> tuple[float, float]:
    size = max(len(evidence) // parts, 1)
    return evidence[:size].mean(), evidence[-size:].mean()
