"""`Aligner`: a text and its translation in, links out."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from ..bounds import between, one_of, require
from ..encoders.text import SentenceEncoder, load_encoder
from ..errors import InputError
from ..formats.documents.document import Document, Link, document_of_lists
from ..storage.weights import checksum_of
from . import spans, tokens
from .embedding import MAX_TOKENS, embed_pairs
from .link_lists import doubtful_stretches, with_checked
from .link_model import LinkModel, bundled_link_model
from .sentences import Found, Sentences
from .tokens import Linker

log = logging.getLogger(__name__)

DEFAULT_MODEL = "LaBSE"
ALIGNERS = ("tokens", "spans")
CENTRINGS = ("doc", "global", "none")
_SENTENCES_A_ROUND = 8192
Means = Mapping[str, Tensor | None]
Advance = Callable[[float], object]


def require_settings(aligner: str, del_cost: float | None, center: str) -> None:
    require("aligner", aligner, one_of(ALIGNERS))
    require("center", center, one_of(CENTRINGS))
    if del_cost is not None:
        require("del_cost", del_cost, between(-100, 100))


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
        encoder: SentenceEncoder,
        aligner: str = "tokens",
        del_cost: float | None = None,
        center: str = "doc",
        link_model: LinkModel | None = None,
        draft: SentenceEncoder | None = None,
        reorder: bool | None = None,
    ) -> None:
        require_settings(aligner, del_cost, center)
        for name, value in (("link model", link_model), ("draft model", draft), ("reordering", reorder)):
            if value and aligner != "tokens":
                raise InputError(f"The spans aligner uses no {name}. Leave out one of the two.")
        self._encoder, self._draft, self._aligner, self._center = encoder, draft, aligner, center
        self._del_cost = (tokens if aligner == "tokens" else spans).DEL_COST if del_cost is None else del_cost
        if link_model is not None:
            link_model.require_suited(*filter(None, (encoder, draft)))
        # Beside a draft model, the one that the link model was not fitted on gets the bundled weights.
        first, self._link_model_of_checks = (
            link_model if link_model and link_model.suits(each) else None for each in (self.encoder, encoder)
        )
        self._is_monotone = reorder is False or aligner != "tokens"
        self._linker = Linker(self._del_cost, first, not self._is_monotone)
        self._link_model, self._known_untagged = link_model, set[str]()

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
        reorder: bool | None = None,
    ) -> Self:
        """
        Args:
            name_or_folder: The sentence encoder, by its Hub name or its folder. `jisr` is the bundled one.
            aligner: `tokens`, or the published recipe's slower `spans`.
            del_cost: The cost of a null link, on the aligner's own scale.
            center: Centre the vectors on the document (`doc`), on the model's stored means (`global`), or `none`.
            link_model: The `final/` of a run of `task=link_model`, in place of the bundled weights, or `v1`.
            draft_model: A small encoder that aligns first. The other then encodes only the doubtful stretches.
            reorder: Also link passages that moved. Links may then cross, and have gaps. It is the default, but `spans`
                is always monotone.
        """
        require_settings(aligner, del_cost, center)
        fitted = None if link_model is None else LinkModel.load(Path(link_model).expanduser())
        draft = None if draft_model is None else load_encoder(draft_model).for_inference(device)
        encoder = load_encoder(name_or_folder).for_inference(device)
        return cls(encoder, aligner, del_cost, center, fitted, draft, reorder)

    @property
    def encoder(self) -> SentenceEncoder:
        """The one that reads every sentence."""
        return self._draft or self._encoder

    def fingerprint(self) -> str:
        """Of all that decides the links, however the models were named, and the same on every device."""
        encoders = [each.checksum() for each in (self._encoder, self._draft) if each is not None]
        settings = encoders, self._aligner, float(self._del_cost), self._center, self._is_monotone
        return checksum_of((self._link_model or bundled_link_model()).state_dict().values(), ascii(settings))

    def align(
        self, source: Iterable[str], target: Iterable[str], src_lang: str = "ar", tgt_lang: str = "en"
    ) -> list[Link]:
        """Links in reading order. Each sentence is in exactly one, except blank ones, which are in none."""
        document = document_of_lists(source, target, src_lang, tgt_lang)
        return next(self.align_documents([document])).links or []

    def align_documents(
        self,
        documents: Iterable[Document],
        advance: Advance = lambda count: None,
        warn: bool = True,
        check: bool = False,
    ) -> Iterator[Document]:
        """Each document with predicted links. `advance` hears of the lines done. `check` adds each link's checks."""
        documents = list(documents)
        means = {language: self._mean(language) for document in documents for language in document.languages}
        tags = self._encoder.tokenizer.named_prompts
        if warn and tags and (untagged := [code for code in means if code not in (*tags, *self._known_untagged)]):
            self._known_untagged.update(untagged)
            log.warning("The model has tags for %s, but none for %s.", ", ".join(tags), " or ".join(untagged))
        waiting: list[Document] = []
        sentences = 0
        for document in documents:
            waiting.append(document)
            sentences += len(document.source) + len(document.target)
            if sentences >= _SENTENCES_A_ROUND:
                yield from self._align_together(waiting, means, advance, warn, check)
                waiting, sentences = [], 0
        yield from self._align_together(waiting, means, advance, warn, check)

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
        self, documents: list[Document], means: Means, advance: Advance, warn: bool, check: bool
    ) -> Iterator[Document]:
        everything = [Sentences(document) for document in documents]
        two_sided = [each for each in everything if all(each.texts)]
        lines = sum(len(each.source) + len(each.target) for each in documents)
        advance(lines - sum(len(side) for each in two_sided for side in each.texts))
        found = (self._by_tokens if self._aligner == "tokens" else self._by_spans)(two_sided, means, advance, warn)
        for each in everything:
            yield each.aligned(next(found), warn, check, self._is_monotone) if all(each.texts) else each.untranslated()

    def _by_tokens(self, documents: list[Sentences], means: Means, advance: Advance, warn: bool) -> Iterator[Found]:
        sides = [side for each in documents for side in each.sides()]
        pairs = embed_pairs(self.encoder, sides, {} if self._draft else means, advance)
        for each, pair in zip(documents, pairs, strict=True):
            each.mark_paragraphs(pair)
            if warn and (cut := sum(side.cut for side in pair.sides)):
                log.warning(
                    "%s: %d lines were compared by their first %d tokens. For running text, use --split.",
                    each.document.id,
                    cut,
                    min(MAX_TOKENS, self.encoder.capacity),
                )
        found = [self._linker(pair, each.confirmed) for each, pair in zip(documents, pairs, strict=True)]
        if self._draft is not None:
            found = self._check_drafts(documents, found, means)
        return (Found(links, pair.units, pair) for links, pair in zip(found, pairs, strict=True))

    def _check_drafts(self, documents: list[Sentences], drafts: list[list[Link]], means: Means) -> list[list[Link]]:
        doubtful = {
            number: stretches
            for number, draft in enumerate(drafts)
            if (stretches := doubtful_stretches(draft, set(documents[number].confirmed)))
        }
        rows = {number: tokens.end_to_end(stretches) for number, stretches in doubtful.items()}
        sides = [side for number in doubtful for side in documents[number].sides(rows[number])]
        checked = list(drafts)
        for number, pair in zip(doubtful, embed_pairs(self._encoder, sides, means), strict=True):
            documents[number].mark_paragraphs(pair, rows[number])
            links = tokens.align_stretches(pair, doubtful[number], self._del_cost, self._link_model_of_checks)
            checked[number] = with_checked(drafts[number], links)
        return checked

    def _by_spans(self, documents: list[Sentences], means: Means, advance: Advance, warn: bool) -> Iterator[Found]:
        for each in documents:
            if each.confirmed:
                raise InputError(f"{each.document.id} has confirmed links, which only the tokens aligner keeps.")
            source, target = (spans.embed_runs(self._encoder, texts, code, means[code]) for texts, code in each.sides())
            advance(len(source[0]) + len(target[0]))
            yield Found(spans.align_spans(source, target, self._del_cost), (source[0], target[0]))
