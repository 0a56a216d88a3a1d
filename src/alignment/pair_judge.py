"""Whether two texts translate each other, wholly or in part, by their cosine and the evidence of their tokens.

`recipes/pair_judge.py` fits the bundled weights.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from ..formats.documents.document import Link, LinkCheck
from ..storage.weights import load_weights
from .embedding import EmbeddedPair
from .pair_features import Background, PairFeatures, link_cosine, pair_features
from .pair_rules import NOT_A_TRANSLATION, PairRules

WEIGHTS = Path(__file__).parent / "weights" / "pair_judge.safetensors"
WHOLE, PARTLY, UNRELATED = range(3)
PARTLY_TRANSLATED = "partly translated"
WHOLE_FROM = 0.16  # the judge was fitted on more spoilt pairs than clean ones, and most real pairs are clean


class PairJudge(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, hidden: int = 32) -> None:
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


def judge_links(pair: EmbeddedPair, links: Sequence[Link], background: Background | None = None) -> Tensor:
    """[links, 3] probabilities. No link may be null. The default background is the links' own document."""
    if not links:
        return torch.empty(0, 3)
    return bundled_judge()(pair_features(pair, links, background or Background.of(pair, links))).softmax(1)


def judged_faults(probabilities: Tensor) -> list[str]:
    if probabilities[WHOLE] >= WHOLE_FROM:
        return []
    return [PARTLY_TRANSLATED if probabilities[PARTLY] > probabilities[UNRELATED] else NOT_A_TRANSLATION]


def check_links(
    links: Sequence[Link],
    texts: Sequence[tuple[str, str]],
    rules: PairRules,
    units: tuple[Tensor, Tensor],
    pair: EmbeddedPair | None,
) -> list[LinkCheck]:
    """No link may be null. Without `pair` there are no token vectors, so only the rules apply."""
    judged = [[] for _ in links] if pair is None else [judged_faults(each) for each in judge_links(pair, links)]
    return [
        LinkCheck(link_cosine(link, units), (*rules.of_form(*both), *faults, *rules.of_content(*both)))
        for link, both, faults in zip(links, texts, judged, strict=True)
    ]
