"""What the pair judge is shown of two texts: their cosine, their lengths, and how their tokens match."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..encoders.centring import centre
from ..encoders.text import SentenceEncoder
from ..formats.documents.document import Link
from ..formats.languages import normalise, script_pattern
from ..formats.text import read_lines
from ..samples import SAMPLES
from .embedding import EmbeddedPair, Side, document_mean, embed_sides
from .evidence import chance_level, mean_token, sample_of

_FEWEST_FOR_A_LEVEL = 8
_UNMATCHED_BELOW = 0.08
# A pair's own tokens join the background's mean, as if that were of this many. It takes off a language's offset.
_WEIGHT_OF_BACKGROUND = 60


class PairFeatures(NamedTuple):
    """They are the same whichever side is the source. A token's evidence is how far its best match is above chance."""

    cosine: float
    evidence_of_shorter_side: float
    evidence_of_longer_side: float
    evidence_of_weaker_half: float  # of the longer side
    evidence_of_stronger_half: float
    evidence_of_weaker_end: float  # its first or its last third
    unmatched_share_of_shorter_side: float
    unmatched_share_of_longer_side: float
    mutual_share: float  # of the shorter side's tokens, which their best match chooses too
    lean: float  # how far the mean place of those matches is from the longer side's middle
    spread: float  # of those places
    agreement_of_order: float
    stretch: float  # the log of the ratio of their lengths, against the usual one
    stretch_in_tokens: float
    log_tokens: float
    stretch_in_words: float
    best_evidence: float  # of the five best matches
    log_clear_matches: float
    evidence_of_mutual_matches: float
    shares_a_number: float
    least_letters_a_token: float  # the tokenizer cuts a dialect that the encoder knows little of into small pieces
    most_letters_a_token: float
    # Of the background's better pairs, which tells a good encoder from a weak one.
    usual_cosine: float
    usual_evidence: float


class Background(NamedTuple):
    """What chance and a true translation look like. Each pair of tensors is the source's and the target's."""

    token_means: tuple[Tensor, ...]
    token_samples: tuple[Tensor, ...]
    sentence_means: tuple[Tensor, ...]
    usual_cosine: float = 0.7
    usual_evidence: float = 0.25
    usual_ratio: float | None = None  # the log of the ratio of the sides' characters. If None, tokens are counted.

    @classmethod
    def of(cls, pair: EmbeddedPair, links: Sequence[Link]) -> Self:
        """From a document itself."""
        means = tuple(mean_token(side.tokens) for side in pair.sides)
        samples = tuple(sample_of(side.tokens, mean) for side, mean in zip(pair.sides, means, strict=True))
        found = cls(means, samples, tuple(document_mean(side.vectors) for side in pair.sides))
        if len(links) < _FEWEST_FOR_A_LEVEL:
            return found
        cosines = np.array([link_cosine(link, pair.units) for link in links])
        better = np.argsort(cosines)[-max(len(links) // 3, _FEWEST_FOR_A_LEVEL // 2) :]
        typical = [links[place] for place in better[:: len(better) // 64 + 1]]
        evidence = [np.concatenate(_matches(pair.sides, link, found)[0]).clip(0).mean() for link in typical]
        ratios = [_log_ratio(pair.sides, links[place]) for place in better]
        levels = (float(np.median(each)) for each in (cosines[better], evidence, ratios))
        return cls(*found[:3], *levels)

    @classmethod
    def of_sample(cls, encoder: SentenceEncoder, languages: tuple[str, str]) -> Self:
        """From the bundled pairs, so that a verdict rests on its own pair alone. English stands for all but Arabic."""
        rows = [map(normalise, line.split("\t")) for line in islice(read_lines(SAMPLES / "dev_pairs.tsv"), 1, None)]
        arabic, english = embed_sides(encoder, list(zip(map(list, zip(*rows, strict=True)), ("ar", "en"), strict=True)))
        found = cls.of(EmbeddedPair.of(arabic, english), [Link((row,), (row,)) for row in range(len(arabic))])
        scripts = [script_pattern(code) for code in languages]
        sides = [0 if script and script.match("ب") else 1 for script in scripts]
        is_known = all(script and script.search("بb") for script in scripts)
        means, samples, centres = (tuple(field[side] for side in sides) for field in found[:3])
        ratio = (found.usual_ratio or 0.0) * (sides[1] - sides[0]) if is_known else None
        return cls(means, samples, centres, found.usual_cosine, found.usual_evidence, ratio)


def link_cosine(link: Link, units: tuple[Tensor, Tensor]) -> float:
    source, target = (side.numpy()[list(rows)].sum(0) for side, rows in zip(units, link[:2], strict=True))
    return float(source @ target) / max(float(source @ source * (target @ target)) ** 0.5, 1e-8)


def pair_features(pair: EmbeddedPair, links: Sequence[Link], background: Background) -> Tensor:
    """[links, features]."""
    return torch.from_numpy(np.array([_features(pair, link, background) for link in links], np.float32))


def _log_ratio(sides: tuple[Side, Side], link: Link) -> float:
    source, target = (5 + sum(len(side.texts[row]) for row in rows) for side, rows in zip(sides, link[:2], strict=True))
    return np.log(source / target)


def _matches(sides: tuple[Side, Side], link: Link, background: Background) -> tuple[list[np.ndarray], np.ndarray]:
    """How far each token's best cosine in the other side is above chance, for each side, and all the cosines."""
    tokens = []
    for side, rows, mean in zip(sides, link[:2], background.token_means, strict=True):
        own = torch.cat([side.tokens[side.starts[row] : side.starts[row + 1]] for row in rows]).float()
        tokens.append(centre(own, (_WEIGHT_OF_BACKGROUND * mean + own.sum(0)) / (_WEIGHT_OF_BACKGROUND + len(own))))
    cosines, above_chance = tokens[0] @ tokens[1].T, []
    for own, best, sample in zip(
        tokens, (cosines.amax(1), cosines.amax(0)), background.token_samples[::-1], strict=True
    ):
        above_chance.append((best - chance_level(own @ sample.T)).numpy())
    return above_chance, cosines.numpy()


def _features(pair: EmbeddedPair, link: Link, background: Background) -> PairFeatures:
    above_chance, cosines = _matches(pair.sides, link, background)
    in_tokens = np.log((len(above_chance[0]) + 1) / (len(above_chance[1]) + 1))
    stretch = in_tokens if background.usual_ratio is None else _log_ratio(pair.sides, link) - background.usual_ratio
    texts = [" ".join(side.texts[row] for row in rows) for side, rows in zip(pair.sides, link[:2], strict=True)]
    if stretch > 0:
        texts.reverse()
        above_chance, cosines, stretch, in_tokens = above_chance[::-1], cosines.T, -stretch, -in_tokens
    shorter, longer = (side.clip(0) for side in above_chance)
    chosen = cosines.argmax(1)
    is_mutual = cosines.argmax(0)[chosen] == np.arange(len(shorter))
    weights = shorter * is_mutual + 1e-4
    places = np.stack([(np.arange(len(shorter)) + 0.5) / len(shorter), (chosen + 0.5) / len(longer)])
    moments = np.cov(places, aweights=weights, ddof=0) + 1e-3 * np.eye(2)
    halves, ends = (_of_both_ends(longer, parts) for parts in (2, 3))
    numbers = [set(map(int, re.findall(r"\d{1,9}", text))) for text in texts]
    words = [len(text.split()) + 1 for text in texts]
    letters_a_token = [min(len(text) / len(side), 6) for text, side in zip(texts, above_chance, strict=True)]
    return PairFeatures(
        cosine=link_cosine(link, pair.units),
        evidence_of_shorter_side=shorter.mean(),
        evidence_of_longer_side=longer.mean(),
        evidence_of_weaker_half=min(halves),
        evidence_of_stronger_half=max(halves),
        evidence_of_weaker_end=min(ends),
        unmatched_share_of_shorter_side=(shorter < _UNMATCHED_BELOW).mean(),
        unmatched_share_of_longer_side=(longer < _UNMATCHED_BELOW).mean(),
        mutual_share=is_mutual.mean(),
        lean=abs(np.average(places[1], weights=weights) - 0.5),
        spread=np.sqrt(moments[1, 1]),
        agreement_of_order=moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1]),
        stretch=min(-stretch, 1.5),
        stretch_in_tokens=np.clip(-in_tokens, -1.5, 1.5),
        log_tokens=np.log(min(len(shorter) + len(longer), 200)),
        stretch_in_words=0.0 if background.usual_ratio is None else np.clip(np.log(words[1] / words[0]), -1.5, 1.5),
        best_evidence=np.sort(shorter)[-5:].mean(),
        log_clear_matches=np.log1p((weights > 0.25).sum()),
        evidence_of_mutual_matches=weights.mean(),
        shares_a_number=bool(numbers[0] & numbers[1]),
        least_letters_a_token=min(letters_a_token),
        most_letters_a_token=max(letters_a_token),
        usual_cosine=max(background.usual_cosine, 0.5),
        usual_evidence=max(background.usual_evidence, 0.15),
    )


def _of_both_ends(evidence: np.ndarray, parts: int) -> tuple[float, float]:
    size = max(len(evidence) // parts, 1)
    return evidence[:size].mean(), evidence[-size:].mean()
