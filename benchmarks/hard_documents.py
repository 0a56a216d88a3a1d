"""Arabic-English documents with long links and loose wording, on which encoders do not tie.

They are constructed by a script from sentence pairs. No person aligned them.
"""

import json
import random
from dataclasses import replace

from long_links import long_link_documents

from nearkin.formats.documents.writers import WRITERS

# Each variety gives another part of FLORES, so that no sentence comes twice.
MIXED = {"ntrex": slice(0, 386), "flores": slice(0, 200), "flores-apc": slice(200, 400), "flores-ary": slice(400, 600)}
# Standard Arabic that the link model was not fitted on.
STANDARD = {"flores": slice(200, 997)}
HARD_TEST = {"ntrex": slice(838), "flores": slice(1012)}
_MOST_LEFT_OUT, _SHARE_EMBELLISHED = 0.6, 0.4


def _loosened(lines, rng):
    """A free translator leaves words out, and adds some that suit the subject."""
    loose = []
    for line in lines:
        *words, last = line.split()
        left_out = int(len(words) * rng.uniform(0, _MOST_LEFT_OUT))
        first = rng.randint(0, len(words) - left_out)
        del words[first : first + left_out]
        if rng.random() < _SHARE_EMBELLISHED:
            other = rng.choice(lines).split()[:-1]
            start, place = rng.randint(0, len(other)), rng.randint(0, len(words))
            words[place:place] = other[start : start + rng.randint(2, 6)]
        loose.append(" ".join([*words, last]))
    return loose


def hard_documents(data, seed=0, parts=MIXED, split="dev"):
    rng, documents = random.Random(seed), []
    for name, part in parts.items():
        rows = [*map(json.loads, (data / f"alignment/pairs/{name}.{split}.jsonl").read_text("utf-8").splitlines())][
            part
        ]
        for each in long_link_documents([(row["ar"], row["en"]) for row in rows], rng.randrange(1 << 30)):
            source, target = _loosened(each.source, rng), _loosened(each.target, rng)
            documents.append(replace(each, id=f"{name}-{each.id}", source=source, target=target))
    return documents


def standard_documents(data, split="dev"):
    return hard_documents(data, 1, STANDARD, split)


def documents_file(file, documents):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", encoding="utf-8") as stream:
        WRITERS["jsonl"](documents, stream)
    return file


def hard_dev_file(data, work):
    return documents_file(work / "hard.dev.jsonl", hard_documents(data))
