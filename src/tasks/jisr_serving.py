"""Making a trained Jisr encoder fit to serve without the aligner's centring, and measuring how well it does."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..datamodules.parallel import ParallelDataModule
from ..encoders.text import TextEncoder
from ..formats.languages import normalise
from ..metrics.precision_at_one import retrieval_scores
from .evaluation import Evaluation

_FEWEST_PAIRS_FOR_A_MEAN = 30
_MOST_LOST_IN_SERVING = 0.04
_UNNAMED = (None, None)


def encode_sides(
    encoder: TextEncoder, pairs: Sequence[tuple[str, str]], languages: Sequence[str | None]
) -> list[Tensor]:
    """As the aligner encodes them."""
    return [
        encoder.encode([normalise(pair[side]) for pair in pairs], code, raw=True) for side, code in enumerate(languages)
    ]


def fit_means(encoder: TextEncoder, sets: Sequence[ParallelDataModule], with_layer: bool) -> None:
    """Give the encoder each language's mean over the training data, and its language layer.

    The layer is fitted on the dev pairs, since a language's mean moves with the kind of text.
    """
    vectors, means = defaultdict(list), []
    for data in sets:
        pairs = data.training_sample()
        sides = encode_sides(encoder, pairs, data.languages)
        for code, side in zip(data.languages, sides, strict=True):
            vectors[code].append(side)
        if len(data.pairs["dev"]) >= _FEWEST_PAIRS_FOR_A_MEAN:
            pairs = data.pairs["dev"]
            sides = encode_sides(encoder, pairs, data.languages)
        if encoder.tokenizer.named_prompts:  # a caller may name no language, and so give no tag
            sides += encode_sides(encoder, pairs, _UNNAMED)
        means += [side.mean(0) for side in sides]
    encoder.means = {code: torch.cat(sides).mean(0) for code, sides in vectors.items()}
    if with_layer:
        encoder.add_language_layer(torch.stack(means))


def describe_serving(encoder: TextEncoder, data: ParallelDataModule, evaluation: Evaluation) -> None:
    """Add the P@1 of the served vectors to the card, and as a warning if it falls short of the centred one."""
    ways: dict[str, Sequence[str | None]] = {"no language named": _UNNAMED}
    if encoder.tokenizer.named_prompts:
        ways["each language's `prompt_name`"] = data.languages
    for how, languages in ways.items():
        sides = zip(zip(*data.pairs["dev"], strict=True), languages, strict=True)
        units = (nn.functional.normalize(encoder.encode(texts, code), dim=1) for texts, code in sides)
        served = float(retrieval_scores(*units)[0].mean())
        is_as_scored = served >= evaluation.figures["p_at_1"] - _MOST_LOST_IN_SERVING
        note = f"In plain sentence-transformers, with {how}, P@1 on the dev pairs is {served:.4f}."
        (evaluation.notes if is_as_scored else evaluation.warnings).append(note)
