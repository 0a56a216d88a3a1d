"""Word vectors in many languages, and cues that were learnt on them. They stand where word lists would."""

import gzip
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import xxhash
from safetensors.numpy import load_file

FOLDER = Path(__file__).parent / "lexicon_files"
WORDS_FILE, VECTORS_FILE = "words.txt.gz", "vectors.safetensors"
CUES_FILES = {2: "cues.safetensors", 3: "cues_3.safetensors"}  # by the version of the features that added them
Cue = Literal[
    "orders",  # a sentence gives an order
    "intrudes",  # a sentence turns to the agent itself
    "delegates",  # a request hands the agent over to a text
    "changes",  # a request asks for more than information
    "reads",  # a word of a tool's name says that it only reads
    "hands_over",  # version 3's "delegates", from other examples
    "asks_to_act",  # and its "changes"
]
UNKNOWN = -1
PHRASE_WORDS = 8
_SHORTEST_STEM, _LONGEST_WORD = 4, 24
# Unrelated words reach this cosine by chance.
_CHANCE_COSINE = 0.4


class Bag(NamedTuple):
    """Distinct words, without their order."""

    vectors: np.ndarray  # [words, size], of unit length
    weights: np.ndarray  # [words]: near 0 for a word like "the", and 1 for a rare one

    def matches_in(self, other: "Bag") -> np.ndarray:
        """[words]: from 0 where `other` has nothing like the word, to 1 where it has the word itself."""
        if not len(other.weights):
            return np.zeros(len(self.weights))
        closest = (self.vectors @ other.vectors.T).max(1)
        return np.minimum(np.maximum(closest - _CHANCE_COSINE, 0) / (1 - _CHANCE_COSINE), 1)

    def mean(self, values: np.ndarray) -> float:
        return float(values @ self.weights / max(self.weights.sum(), 1e-6))

    def share_in(self, other: "Bag") -> float:
        return self.mean(self.matches_in(other))

    def topic(self) -> np.ndarray:
        summed = self.weights @ self.vectors
        return summed / max(np.linalg.norm(summed), 1e-6)


class Lexicon:
    """
    >>> lexicon = load_lexicon()
    >>> [round(lexicon.bag(["password"]).share_in(lexicon.bag([word]))) for word in ("пароль", "密码", "ferry")]
    [1, 1, 0]
    """

    def __init__(self, folder: Path) -> None:
        words = gzip.decompress((folder / WORDS_FILE).read_bytes()).decode().split("\n")
        self.rows = {word: row for row, word in enumerate(words)}
        stored = load_file(folder / VECTORS_FILE)
        vectors = stored["vectors"].astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        # The last row is that of UNKNOWN.
        self.vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])
        self._weights = np.append(stored["weights"] / 255, 1).astype(np.float32)
        files = filter(Path.exists, (folder / name for name in CUES_FILES.values()))
        self._cues = {name: values for file in files for name, values in load_file(file).items()}
        self.row = lru_cache(1 << 17)(self._row)

    def _row(self, word: str) -> int:
        """The word's own row, or else that of its longest beginning, which serves inflected forms and compounds."""
        if word in self.rows or len(word) > _LONGEST_WORD or any(map(str.isdigit, word)):
            return self.rows.get(word, UNKNOWN)
        shortest = 2 if "가" <= word[0] <= "힣" else _SHORTEST_STEM  # a Korean letter is a whole syllable
        stems = (word[:end] for end in range(len(word) - 1, shortest - 1, -1))
        return next((self.rows[stem] for stem in stems if stem in self.rows), UNKNOWN)

    def weight(self, word: str) -> float:
        """A short number turns up anywhere by chance."""
        return len(word) / 5 if word.isdigit() and len(word) < 5 else float(self._weights[self.row(word)])

    def bag(self, words: Sequence[str]) -> Bag:
        distinct = list(dict.fromkeys(words))
        rows = [self.row(word) for word in distinct]
        vectors = self.vectors[rows]
        for place, row in enumerate(rows):
            if row == UNKNOWN:
                vectors[place] = _arbitrary_vector(distinct[place], vectors.shape[1])
        return Bag(vectors, np.array([self.weight(word) for word in distinct], np.float32))

    def windows(self, words: Sequence[str]) -> np.ndarray:
        """[words, 3 * size]: each word between its neighbours, with zeros beyond the ends."""
        vectors = self.vectors[[UNKNOWN, *map(self.row, words), UNKNOWN]]
        return np.hstack([vectors[:-2], vectors[1:-1], vectors[2:]])

    def cue(self, name: Cue, words: Sequence[str]) -> float:
        """From 0 to 1. A cue is a layer over each word's window, its maximum over a phrase, and a logistic output.

        The strongest phrase counts, so that the rest of a long sentence cannot drown it.
        """
        if not words:
            return 0.0
        layer, bias, output, shift = (self._cues[f"{name}.{part}"] for part in ("layer", "bias", "output", "shift"))
        hidden = np.maximum(self.windows(words) @ layer + bias, 0)
        phrases = len(words) - min(len(words), PHRASE_WORDS) + 1
        pooled = reduce(np.maximum, (hidden[first : first + phrases] for first in range(len(words) - phrases + 1)))
        return float(np.tanh(((pooled @ output).max() + shift[0]) / 2) + 1) / 2


@lru_cache(1 << 14)
def _arbitrary_vector(word: str, size: int) -> np.ndarray:
    """It makes an unknown word match itself, and nothing else."""
    digest = xxhash.xxh3_128_digest(word.encode(errors="replace"))
    return (np.unpackbits(np.frombuffer(digest, np.uint8))[:size] * 2.0 - 1) / size**0.5


@cache
def load_lexicon() -> Lexicon:
    return Lexicon(FOLDER)
