"""Dev documents with the long links of literary Arabic, made from sentence pairs."""

import random
import re
from dataclasses import replace

from nearkin.alignment.gold_sets import construct_documents
from nearkin.formats.documents.document import Document, Link

_SHAPES = {(1, 1): 55, (1, 2): 24, (1, 3): 10, (1, 4): 4, (2, 1): 5, (1, 0): 1, (0, 1): 1}
_CLAUSE = re.compile(r"(?<=\w)[,;:] (?=\w)| (?=(?:and|but|which|while|because) )")


def long_link_documents(pairs: list[tuple[str, str]], seed: int) -> list[Document]:
    """Join Arabic lines with commas, and split English ones into sentences at clause boundaries."""
    chance = random.Random(seed)
    documents = []
    for document in construct_documents(pairs, ("ar", "en"), seed, _SHAPES):
        english: list[str] = []
        links = []
        for link in document.links or []:
            lines = [clause for index in link.target for clause in _clauses(document.target[index], chance)]
            if len(lines) > 8 or not link.source:
                lines = [document.target[index] for index in link.target]
            links.append(Link(link.source, tuple(range(len(english), len(english) + len(lines)))))
            english += lines
        arabic = [line.replace(". ", "، ") for line in document.source]
        documents.append(replace(document, source=arabic, target=english, links=links))
    return documents


def _clauses(sentence: str, chance: random.Random) -> list[str]:
    clauses, begins = [], 0
    for boundary in _CLAUSE.finditer(sentence):
        before, after = sentence[begins : boundary.start()], sentence[boundary.end() :]
        if min(len(before.split()), len(after.split())) >= 4 and chance.random() < 0.6:
            clauses.append(f"{before}.")  # a full stop, so that punctuation does not give the link away
            begins = boundary.end()
    return [clause[:1].upper() + clause[1:] for clause in [*clauses, sentence[begins:]]]
