"""What the link model learns from: stretches of gold documents, and the likelihood of their links."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..formats.documents.document import Link
from .candidates import Stretch, monotone_candidates
from .embedding import EmbeddedPair
from .features import SHAPES, link_features, null_features
from .link_model import Habits, LinkModel
from .profiles import describe
from .scores import extents_of
from .search import Band, Lattice, posteriors

_LINKS_A_PIECE = 130
# Not infinite, so that a path exists even where the gold cannot be followed.
_FORBIDDEN = -30.0


def draw_stretches(links: Sequence[Link], rng: random.Random) -> list[Stretch]:
    """Long and short stretches, and ones that lack a passage on one side, so that the model also learns omissions."""
    chosen: list[Sequence[Sequence[Link]]] = []
    pieces = math.ceil(len(links) / _LINKS_A_PIECE)
    for number in range(pieces):
        piece = list(links[number * len(links) // pieces : (number + 1) * len(links) // pieces])
        chosen.append((piece, piece))
        for size in (rng.randint(1, 4), rng.randint(5, 25)):
            short = piece[rng.randrange(max(len(piece) - size, 1)) :][:size]
            chosen.append((short, short))
        passage, omitted = piece[rng.randrange(max(len(piece) - 60, 1)) :][:60], rng.randint(4, 25)
        first = rng.choice([0, len(passage) - omitted, rng.randrange(max(len(passage) - omitted, 1))])
        chosen.append(rng.sample([passage, passage[:first] + passage[first + omitted :]], 2))
        if rng.random() < 0.3:  # texts that are unrelated
            chosen.append((passage[:15], passage[-15:]))
    stretches = [
        Stretch(
            sorted(i for link in of_source for i in link.source), sorted(j for link in of_target for j in link.target)
        )
        for of_source, of_target in chosen
    ]
    return [stretch for stretch in stretches if stretch.source and stretch.target]


def links_within(links: Sequence[Link], stretch: Stretch) -> list[Link]:
    """Numbered as in the stretch. Sentences that lose their partners become null links."""
    source_place, target_place = ({old: new for new, old in enumerate(kept)} for kept in stretch)
    within = []
    for link in links:
        source = tuple(source_place[i] for i in link.source if i in source_place)
        target = tuple(target_place[j] for j in link.target if j in target_place)
        if source and target:
            within.append(Link(source, target))
        else:
            within += [Link((i,), ()) for i in source] + [Link((), (j,)) for j in target]
    return within


@dataclass
class GoldLattice:
    """The candidates of one stretch. A penalty is 0 for a move that agrees with the gold, and else very low."""

    band: Band
    places: np.ndarray  # [links], in a flat [cell, shape] array
    features: Tensor  # [links, FEATURES + SIZES]
    null_features: list[Tensor]  # [sentences, NULL_FEATURES] for each side
    link_penalties: np.ndarray
    null_penalties: list[np.ndarray]
    habits: Habits  # of the whole document


def gold_lattice(pair: EmbeddedPair, links: Sequence[Link], habits: Habits) -> GoldLattice:
    """Sentences whose gold link no monotone path can hold are free: any link among them agrees with the gold."""
    anchors, band, *_ = monotone_candidates(*pair.units)
    described = describe(pair.sides, pair.units, anchors, band)
    places, features = (np.concatenate(part) for part in zip(*link_features(described, band), strict=True))
    begins, ends = extents_of(places, band)
    (i, j), (a, b) = ends, ends - begins
    row_of = {key: row for row, key in enumerate(zip(i.tolist(), j.tolist(), a.tolist(), b.tolist(), strict=True))}
    agrees = np.zeros(len(places), bool)
    linked, settled = ([np.zeros(len(side), bool) for side in pair.sides] for _ in range(2))
    full = [link for link in links if link.source and link.target]
    for link in links:
        if is_full := bool(link.source and link.target):
            row = row_of.get((link.source[-1] + 1, link.target[-1] + 1, len(link.source), len(link.target)))
            has_hole = any(side[-1] - side[0] >= len(side) for side in (link.source, link.target))
            crosses = any((other.source < link.source) != (other.target < link.target) for other in full)
            if row is None or has_hole or crosses:
                continue
            agrees[row] = True
        for side, sentences in enumerate((link.source, link.target)):
            settled[side][list(sentences)], linked[side][list(sentences)] = True, is_full
    source_before, target_before = (np.concatenate([[0], np.cumsum(side)]) for side in settled)
    agrees |= (source_before[i] == source_before[i - a]) & (target_before[j] == target_before[j - b])
    profiles = zip(pair.sides, (described.source, described.target), strict=True)
    nulls = [torch.from_numpy(null_features(side, profile)) for side, profile in profiles]
    link_penalties, *null_penalties = ((wrong * _FORBIDDEN).astype(np.float32) for wrong in (~agrees, *linked))
    return GoldLattice(band, places, torch.from_numpy(features), nulls, link_penalties, null_penalties, habits)


def negative_log_likelihood(model: LinkModel, gold: GoldLattice) -> Tensor:
    """Of the paths that agree with the gold, under the conditional random field that the model's scores define."""
    bonus = model.null_bonus(gold.habits)
    scores = [model(gold.features), *(model.null(features)[:, 0] + bonus for features in gold.null_features)]
    penalties = [gold.link_penalties, *gold.null_penalties]
    return _log_sum(model, gold, scores, [0.0] * len(scores)) - _log_sum(model, gold, scores, penalties)


def _log_sum(
    model: LinkModel, gold: GoldLattice, scores: list[Tensor], penalties: Sequence[np.ndarray | float]
) -> Tensor:
    """The log of the sum over paths. Compiled code finds it, and its gradient is each move's expected count."""
    of_links, source_nulls, target_nulls = (
        score.detach().cpu().numpy() + penalty for score, penalty in zip(scores, penalties, strict=True)
    )
    links = np.full(gold.band.start[-1] * len(SHAPES), -np.inf, np.float32)
    links[gold.places] = of_links
    lattice = Lattice(gold.band, SHAPES, links.reshape(-1, len(SHAPES)), source_nulls, target_nulls)
    expected, log_sum, *gaps = posteriors(lattice, *model.gap.tolist())
    counts = [
        expected.links.ravel()[gold.places],
        expected.source_nulls,
        expected.target_nulls,
        np.array(gaps, np.float32),
    ]
    weighted = zip(counts, [*scores, model.gap], strict=True)
    with_gradient = torch.stack([torch.from_numpy(count).to(score.device) @ score for count, score in weighted]).sum()
    return with_gradient - with_gradient.detach() + log_sum
