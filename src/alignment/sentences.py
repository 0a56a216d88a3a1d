"""A document as the encoder is shown it, and the way back from links of its sentences to links of its lines."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..formats.documents.document import Document, Link
from ..formats.languages import normalise
from .candidates import Stretch
from .disorder import describe_disorder
from .embedding import EmbeddedPair
from .link_lists import null_links
from .pair_judge import check_links
from .pair_rules import PairRules

log = logging.getLogger(__name__)


class Found(NamedTuple):
    links: list[Link]
    units: tuple[Tensor, Tensor]
    pair: EmbeddedPair | None = None  # None where the aligner keeps no token vectors


class Sentences:
    """The lines that are not blank, normalised. `lines` and `texts` hold the source's and then the target's."""

    def __init__(self, document: Document) -> None:
        self.document = document
        shown = [
            {line: text for line, original in enumerate(side) if (text := normalise(original))}
            for side in (document.source, document.target)
        ]
        self.lines, self.texts = [list(side) for side in shown], [list(side.values()) for side in shown]
        source_row, target_row = ({line: row for row, line in enumerate(side)} for side in self.lines)
        # A person may have emptied a sentence of a confirmed link, which still comes back as it was.
        self._as_confirmed = {
            Link(
                tuple(source_row[i] for i in link.source if i in source_row),
                tuple(target_row[j] for j in link.target if j in target_row),
            ): link
            for link in document.confirmed
        }
        self.confirmed = [link for link in self._as_confirmed if link.source or link.target]

    def sides(self, rows: Stretch | None = None) -> list[tuple[list[str], str]]:
        texts = self.texts if rows is None else [[self.texts[side][row] for row in rows[side]] for side in (0, 1)]
        return list(zip(texts, self.document.languages, strict=True))

    def mark_paragraphs(self, pair: EmbeddedPair, rows: Stretch | None = None) -> None:
        for which, paragraphs in enumerate(self.document.paragraphs or ()):
            pair.sides[which].paragraphs = np.array(paragraphs)[self.lines[which]][rows[which] if rows else slice(None)]

    def untranslated(self) -> Document:
        return replace(self.document, links=null_links(Stretch(*self.lines)), given_scores={})

    def aligned(self, found: Found, warn: bool, check: bool, is_monotone: bool) -> Document:
        on_lines = {link: self._as_confirmed.get(link) or link.renumbered(*self.lines) for link in found.links}
        document = replace(self.document, links=list(on_lines.values()), checks={}, warnings=[], given_scores={})
        if warn:
            document.warnings = describe_disorder(found.links, found.units, self.lines, is_monotone)
            for warning in document.warnings:
                log.warning("%s: %s", document.id, warning)
        if check:
            full = [link for link in found.links if not link.is_null]
            texts = [document.texts(on_lines[link]) for link in full]
            checks = check_links(full, texts, PairRules(document.languages), found.units, found.pair)
            document.checks = {on_lines[link][:2]: each for link, each in zip(full, checks, strict=True)}
        return document
