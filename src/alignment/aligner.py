"""`Aligner`: a text and its translation in, links out."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from ..encoders.text import TextEncoder
from ..errors import InputError, require_choice, require_number
from ..formats.documents.document import MAX_LINES, Document, Link
from ..formats.languages import normalise, require_language_pair
from ..formats.python_values import as_texts
from . import drafting, spans, tokens
from .disorder import describe_disorder
from .embedding import embed_pairs
from .link_model import LinkModel

log = logging.getLogger(__name__)

DEFAULT_MODEL = "LaBSE"
ALIGNERS = ("tokens", "spans")
CENTRINGS = ("doc", "global", "none")
_SENTENCES_A_ROUND = 8192


def require_settings(aligner: str, del_cost: float | None, center: str) -> None:
    require_choice("aligner", aligner, ALIGNERS)
    require_choice("center", center, CENTRINGS)
    if del_cost is not None:
        require_number("del_cost", del_cost, -100, 100)


class Aligner:
    """Links the sentences of a text to those of its translation. Make one with `Aligner.load`.

    >>> aligner = Aligner.load("paraphrase-multilingual-MiniLM-L12-v2")
    >>> english = ["The train left at nine.", "We slept.", "It rained all night."]
    >>> french = ["Le train est parti à neuf heures.", "Nous avons dormi, et il a plu toute la nuit."]
    >>> [(link.source, link.target) for link in aligner.align(english, french, "en", "fr")]
    [((0,), (0,)), ((1, 2), (1,))]
    """

    def __init__(
        self,
        encoder: TextEncoder,
        aligner: str = "tokens",
        del_cost: float | None = None,
        center: str = "doc",
        link_model: LinkModel | None = None,
        draft: TextEncoder | None = None,
    ) -> None:
        require_settings(aligner, del_cost, center)
        if link_model is not None and aligner != "tokens":
            raise InputError("The spans aligner uses no link model. Leave out one of the two.")
        if draft is not None and aligner != "tokens":
            raise InputError("The spans aligner takes no draft model. Leave out one of the two.")
        self._link_model, self._draft = link_model, draft
        self._encoder, self._aligner, self._center = encoder, aligner, center
        self._del_cost = (tokens if aligner == "tokens" else spans).DEL_COST if del_cost is None else del_cost

    @classmethod
    def load(
        cls,
        name_or_folder: str | Path = DEFAULT_MODEL,
        *,
        aligner: str = "tokens",
        del_cost: float | None = None,
        center: str = "doc",
        device: str | None = None,
        link_model: str | Path | None = None,
        draft_model: str | Path | None = None,
    ) -> Self:
        """
        Args:
            name_or_folder: The sentence encoder, by its Hub name or its folder. `jisr` is the bundled one.
            aligner: `tokens`, or the published recipe's slower `spans`.
            del_cost: The cost of a null link, on the aligner's own scale.
            center: Centre the vectors on the document (`doc`), on the model's stored means (`global`), or `none`.
            link_model: The `final/` of a run of `task=link_model`, in place of the bundled weights, or `v1`.
            draft_model: A small encoder that aligns first. The other then encodes only the doubtful stretches.
        """
        require_settings(aligner, del_cost, center)
        fitted = None if link_model is None else LinkModel.load(Path(link_model).expanduser())
        draft = None if draft_model is None else TextEncoder.load(draft_model).for_inference(device)
        return cls(TextEncoder.load(name_or_folder).for_inference(device), aligner, del_cost, center, fitted, draft)

    def align(
        self, source: Iterable[str], target: Iterable[str], src_lang: str = "ar", tgt_lang: str = "en"
    ) -> list[Link]:
        """Links in reading order. Each sentence is in exactly one, except blank ones, which are in none."""
        sides = as_texts(source, "source"), as_texts(target, "target")
        if max(map(len, sides)) > MAX_LINES:
            raise InputError(f"A side is past the limit of {MAX_LINES:,} sentences. Align it in parts.")
        document = Document("text", require_language_pair(src_lang, tgt_lang), *sides)
        return next(self.align_documents([document])).links or []

    def align_documents(
        self, documents: Sequence[Document], advance: Callable[[int], object] = lambda count: None, warn: bool = True
    ) -> Iterator[Document]:
        """Each document with predicted links. `advance` hears of the lines done."""
        means = {language: self._mean(language) for document in documents for language in document.languages}
        tags = self._encoder.tokenizer.named_prompts
        if warn and tags and (untagged := [language for language in means if language not in tags]):
            log.warning("The model has tags for %s, but none for %s.", ", ".join(tags), " or ".join(untagged))
        waiting: list[Document] = []
        sentences = 0
        for document in documents:
            waiting.append(document)
            sentences += len(document.source) + len(document.target)
            if sentences >= _SENTENCES_A_ROUND:
                yield from self._align_together(waiting, means, advance, warn)
                waiting, sentences = [], 0
        yield from self._align_together(waiting, means, advance, warn)

    def _mean(self, language: str) -> Tensor | None:
        if self._center != "global":
            return None if self._center == "doc" else torch.zeros(self._encoder.dimension)
        if language not in self._encoder.means:
            raise InputError(
                f"--center global needs a stored mean for {language}, and this model stores "
                f"{' and '.join(self._encoder.means) or 'none'}. Use --center doc, or a model that jisr_align trained."
            )
        return self._encoder.means[language]

    def _align_together(
        self, documents: list[Document], means: dict[str, Tensor | None], advance: Callable[[int], object], warn: bool
    ) -> Iterator[Document]:
        kept = [[_sentences(side) for side in (document.source, document.target)] for document in documents]
        sides = [
            (list(side.values()), language)
            for document, pair in zip(documents, kept, strict=True)
            if all(pair)
            for side, language in zip(pair, document.languages, strict=True)
        ]
        advance(sum(len(each.source) + len(each.target) for each in documents) - sum(len(side) for side, _ in sides))
        aligned = (self._by_tokens if self._aligner == "tokens" else self._by_spans)(sides, means, advance, warn)
        for document, pair in zip(documents, kept, strict=True):
            lines = [list(side) for side in pair]
            if all(pair):
                links, units = next(aligned)
                for warning in describe_disorder(links, units, lines) if warn else []:
                    log.warning("%s: %s", document.id, warning)
            else:
                links = [Link((i,), ()) for i in range(len(pair[0]))] + [Link((), (j,)) for j in range(len(pair[1]))]
            yield replace(document, links=[link.renumbered(*lines) for link in links])

    def _by_tokens(
        self,
        sides: list[tuple[list[str], str]],
        means: dict[str, Tensor | None],
        advance: Callable[[int], object],
        warn: bool,
    ) -> Iterator[tuple[list[Link], tuple[Tensor, Tensor]]]:
        if self._draft is None:
            pairs = embed_pairs(self._encoder, sides, means, advance, warn)
        else:
            pairs = embed_pairs(self._draft, sides, {}, advance, warn)
        found = [tokens.align_tokens(pair.sides, pair.units, self._del_cost, self._link_model) for pair in pairs]
        if self._draft is not None:
            found = self._check_drafts(found, sides, means)
        return zip(found, (pair.units for pair in pairs), strict=True)

    def _check_drafts(
        self,
        drafts: list[list[Link]],
        sides: list[tuple[list[str], str]],
        means: dict[str, Tensor | None],
    ) -> list[list[Link]]:
        doubtful = {
            number: found for number, draft in enumerate(drafts) if (found := drafting.doubtful_stretches(draft))
        }
        parts = [
            ([texts[row] for row in rows], language)
            for number, stretches in doubtful.items()
            for (texts, language), rows in zip(sides[2 * number :], tokens.end_to_end(stretches), strict=False)
        ]
        checked = list(drafts)
        for (number, stretches), pair in zip(doubtful.items(), embed_pairs(self._encoder, parts, means), strict=True):
            links = tokens.align_stretches(pair, stretches, self._del_cost, self._link_model)
            checked[number] = drafting.with_checked(drafts[number], links)
        return checked

    def _by_spans(
        self,
        sides: list[tuple[list[str], str]],
        means: dict[str, Tensor | None],
        advance: Callable[[int], object],
        warn: bool,
    ) -> Iterator[tuple[list[Link], tuple[Tensor, Tensor]]]:
        for pair in zip(sides[::2], sides[1::2], strict=True):
            source, target = (spans.embed_runs(self._encoder, texts, code, means[code]) for texts, code in pair)
            advance(len(source[0]) + len(target[0]))
            yield spans.align_spans(source, target, self._del_cost), (source[0], target[0])


def _sentences(lines: Sequence[str]) -> dict[int, str]:
    """What the encoder is shown of each line that is not blank."""
    return {index: shown for index, line in enumerate(lines) if (shown := normalise(line))}
