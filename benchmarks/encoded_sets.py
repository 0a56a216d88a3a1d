"""Gold documents that each encoder encodes once, so that they can be aligned many times."""

from unittest.mock import patch

import numpy as np
import torch
from hard_documents import hard_documents

from nearkin.alignment import embedding
from nearkin.alignment.embedding import EmbeddedPair, Side, embed_sides
from nearkin.alignment.tokens import align_tokens
from nearkin.datamodules.gold_links import GoldDocument
from nearkin.encoders import TextEncoder
from nearkin.formats.documents.document import read_documents
from nearkin.formats.languages import normalise
from nearkin.metrics.links import count_links, link_figures, stretches_of

SMALL = "paraphrase-multilingual-MiniLM-L12-v2"
GOLD = {
    "textberg": "textberg-de-fr",
    "mac": "mac-zh-en",
    "novels": "novels-en-fr",
    "ntrex": "ntrex-ar-en",
    "egyptian": "flores-arz-ar-en",
}


def gold_set(data, name, split):
    return read_documents(data / f"alignment/gold/{GOLD[name]}.{split}.jsonl", gold=True)


def dev_sets(data):
    return {name: gold_set(data, name, "dev") for name in GOLD} | {"hard": hard_documents(data)}


def encode_sets(encoder, sets):
    """Each set's `GoldDocument`s, with no cache."""
    return {name: _paired(documents, embed_sides(encoder, _sides_of(documents))) for name, documents in sets.items()}


class EncodedSets:
    def __init__(self, sets, cache):
        self.sets, self.cache = sets, cache
        cache.mkdir(parents=True, exist_ok=True)

    def of(self, label, model, layer=None, token_layer=embedding.TOKEN_LAYER):
        """Each set's `GoldDocument`s. `label` names the encoder in the cache."""
        encoder, encoded = None, {}
        for name, documents in self.sets.items():
            file = self.cache / f"{label}.{name}.pt"
            if not file.exists():
                encoder = encoder or TextEncoder(model, layer).for_inference()
                with patch.object(embedding, "TOKEN_LAYER", token_layer):
                    sides = embed_sides(encoder, _sides_of(documents))
                torch.save([(side.texts, side.vectors, side.tokens, side.starts.tolist()) for side in sides], file)
            sides = (Side(*fields, np.array(starts)) for *fields, starts in torch.load(file, weights_only=True))
            encoded[name] = _paired(documents, sides)
        return encoded


def _paired(documents, sides):
    sides = iter(sides)
    return [GoldDocument(each, embedded=EmbeddedPair.of(next(sides), next(sides))) for each in documents]


def _sides_of(documents):
    return [
        ([normalise(line) or "." for line in lines], language)
        for document in documents
        for lines, language in zip((document.source, document.target), document.languages, strict=True)
    ]


def counts_of(documents, model=None):
    """The counts of each stretch of gold links, for a bootstrap."""
    found = [align_tokens(*each.embedded, 0.0, model) for each in documents]
    return stretches_of(found, [each.document.links for each in documents])


def f1_of(documents, model=None, del_cost=0.0):
    """Strict, by Vecalign's convention."""
    found = [count_links(align_tokens(*each.embedded, del_cost, model), each.document.links)[0] for each in documents]
    return link_figures(np.sum(found, 0))["vecalign_f1"]


def remember_sentences(encoder, file=None):
    """From now on it encodes no sentence twice. Returns a function that saves them to `file`, for a later run."""
    encode = encoder.encode_tokens
    known = torch.load(file, weights_only=True) if file and file.exists() else {}

    def encode_tokens(sequences, layer, unpooled):
        skipped = {tuple(ids): count for ids, count in zip(sequences, unpooled, strict=True)}
        new = [ids for ids in skipped if ids not in known]
        for index, vector, states in encode(new, layer, [skipped[ids] for ids in new]) if new else ():
            known[new[index]] = vector.clone(), states.bfloat16()
        return ((index, *known[tuple(ids)]) for index, ids in enumerate(sequences))

    encoder.encode_tokens = encode_tokens
    return lambda: torch.save(known, file)
