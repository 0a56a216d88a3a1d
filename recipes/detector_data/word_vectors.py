"""The lexicon's words, and their vectors, which are those of multilingual MiniLM for each word alone."""

import gzip
import json
import unicodedata

import numpy as np
import regex
from safetensors.numpy import save_file
from sklearn.decomposition import PCA
from transformers import AutoTokenizer

from nearkin.detection.tracing.lexicon import VECTORS_FILE, WORDS_FILE
from nearkin.detection.tracing.words import UNSPACED_SCRIPTS
from nearkin.encoders.text import TextEncoder

MODEL, ENGLISH_MODEL = "paraphrase-multilingual-MiniLM-L12-v2", "sentence-transformers/all-MiniLM-L6-v2"
WORDS, ENGLISH_WORDS, SIZE = 110_000, 18_000, 64
SPACED = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Arabic}\p{Devanagari}\p{Greek}\p{Hebrew}\p{Hangul}]+")
UNSPACED = regex.compile(rf"(?V1)[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{M}}]]{{1,8}}")


def scored_pieces(encoder):
    """The tokenizer's whole words and beginnings of words, each with its log probability in the model's corpus."""
    scores = {}
    for piece, score in json.loads(encoder.model.tokenizer.backend_tokenizer.to_str())["model"]["vocab"]:
        word = unicodedata.normalize("NFKC", piece.removeprefix("▁")).casefold()
        if UNSPACED.fullmatch(word) or (piece.startswith("▁") and SPACED.fullmatch(word)):
            scores[word] = max(score, scores.get(word, -np.inf))
    return scores


def english_words():
    """Tools have English names everywhere, so English gets more words. This vocabulary is in order of frequency."""
    vocabulary = AutoTokenizer.from_pretrained(ENGLISH_MODEL).get_vocab()
    return [word for word in sorted(vocabulary, key=vocabulary.get) if word.isascii() and word.isalpha()][
        :ENGLISH_WORDS
    ]


def write_word_vectors(folder, cache, more_english):
    encoder = TextEncoder.load(MODEL)
    scores, english = scored_pieces(encoder), list(dict.fromkeys([*english_words(), *more_english]))
    words = list(dict.fromkeys([*english, *sorted(scores, key=scores.get, reverse=True)]))[:WORDS]
    if not cache.exists():
        np.save(cache, encoder.encode(words).numpy())
    raw = np.load(cache)
    analysis = PCA(SIZE, random_state=0).fit(raw[: len(english)])
    # Half whitened, or a few directions that all rare words share would make them all alike.
    vectors = analysis.transform(raw) / analysis.explained_variance_**0.25
    vectors *= 127 / np.abs(vectors).max(1, keepdims=True)
    rarest = min(scores.values())
    weights = word_weights([scores.get(word, rarest) for word in words])
    order = np.argsort(words)  # which compresses best
    (folder / WORDS_FILE).write_bytes(gzip.compress("\n".join(words[row] for row in order).encode(), mtime=0))
    stored = {"vectors": vectors.round().astype(np.int8), "weights": (255 * weights).round().astype(np.uint8)}
    save_file({name: values[order] for name, values in stored.items()}, folder / VECTORS_FILE)


def word_weights(log_probabilities):
    """Words such as "the", "und" and "your" are above the first bound, and "invoice" is below the second."""
    return np.interp(np.negative(log_probabilities), (7.5, 11.0), (0.03, 1.0))
