"""Judging pairs that come without their documents."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..alignment.aligner import DEFAULT_MODEL
from ..alignment.embedding import EmbeddedPair, embed_sides
from ..alignment.pair_features import Background
from ..alignment.pair_judge import WHOLE, judge_links, judged_faults
from ..alignment.pair_rules import PairRules
from ..encoders.text import SentenceEncoder, load_encoder
from ..errors import InputError
from ..formats.documents.document import Languages, Link
from ..formats.languages import normalise, require_language_pair
from ..formats.python_values import as_texts

PAIRS_A_ROUND = 1024


class Judgement(NamedTuple):
    keep: bool
    score: float  # the probability that each side translates the whole of the other. It is 0 if no model was asked.
    reason: str | None  # why it is not kept


class PairFilter:
    """Tells sound translations from the rest, as `nearkin filter` does. Make one with `PairFilter.load`.

    >>> pairs = [("وصل القطار في التاسعة.", "The train arrived at nine."), ("Page 3", "Page 3")]
    >>> [judgement.reason for judgement in PairFilter.load("jisr").judge(pairs, "ar", "en")]
    [None, 'no sentence']
    """

    def __init__(self, encoder: SentenceEncoder) -> None:
        self._encoder, self._backgrounds = encoder, dict[Languages, Background]()

    @classmethod
    def load(cls, name_or_folder: str | Path = DEFAULT_MODEL, device: str | None = None) -> Self:
        return cls(load_encoder(name_or_folder).for_inference(device))

    def judge(self, pairs: Iterable[Sequence[str]], src_lang: str = "ar", tgt_lang: str = "en") -> Iterator[Judgement]:
        """One for each (source, target), in their order, as they are read. Duplicates are known within one call."""
        languages = require_language_pair(src_lang, tgt_lang)
        if isinstance(pairs, str) or not isinstance(pairs, Iterable):
            raise InputError(f"pairs is {reprlib.repr(pairs)}. Give a list of (source, target).")
        if languages not in self._backgrounds:
            self._backgrounds[languages] = Background.of_sample(self._encoder, languages)
        return self._judge((_as_pair(pair, index) for index, pair in enumerate(pairs)), languages)

    def _judge(self, pairs: Iterator[tuple[str, str]], languages: Languages) -> Iterator[Judgement]:
        rules, background = PairRules(languages), self._backgrounds[languages]
        while of_round := list(islice(pairs, PAIRS_A_ROUND)):
            of_form = [rules.of_form(*pair) for pair in of_round]
            if asked := [pair for pair, faults in zip(of_round, of_form, strict=True) if not faults]:
                judged = iter(judge_links(*embed_as_links(self._encoder, asked, languages, background), background))
            for pair, faults in zip(of_round, of_form, strict=True):
                score = 0.0
                if not faults:
                    probabilities = next(judged)
                    score, faults = (
                        float(probabilities[WHOLE]),
                        [*judged_faults(probabilities), *rules.of_content(*pair)],
                    )
                yield Judgement(not faults, score, faults[0] if faults else None)


def _as_pair(pair: Any, index: int) -> tuple[str, str]:
    texts = [] if isinstance(pair, str | Mapping) else as_texts(pair, f"pairs[{index}]")
    if len(texts) != 2:
        raise InputError(f"pairs[{index}] is {reprlib.repr(pair)}. Give a source and a target, as a tuple or a list.")
    return texts[0], texts[1]


def embed_as_links(
    encoder: SentenceEncoder, pairs: Sequence[tuple[str, str]], languages: tuple[str, str], background: Background
) -> tuple[EmbeddedPair, list[Link]]:
    sides = embed_sides(encoder, [([normalise(pair[side]) for pair in pairs], languages[side]) for side in (0, 1)])
    source_mean, target_mean = background.sentence_means
    embedded = EmbeddedPair.of(sides[0], sides[1], (source_mean, target_mean))
    return embedded, [Link((row,), (row,)) for row in range(len(pairs))]
