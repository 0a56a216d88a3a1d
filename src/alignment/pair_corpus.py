"""A corpus of sentence pairs in memory-mapped Arrow files, read and tokenised once through the `datasets` cache."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow
import xxhash
from datasets.exceptions import DatasetGenerationError
from filelock import FileLock

from ..encoders.text.tokenizer import Tokenizer
from ..errors import InputError
from ..formats.documents.sentence_pairs import PairReader, sentence_key
from ..formats.hub import hub_rows, is_hub_name, load_from_hub
from ..formats.languages import normalise
from ..formats.paths import PathSpec, as_list, fingerprint

SIDES = ("source", "target")
# Raise this when reading or tokenising changes, so that old caches are not used.
_CACHE_VERSION = 2
_FEATURES = datasets.Features(
    {side: datasets.Value("string") for side in SIDES} | {f"{side}_key": datasets.Value("int64") for side in SIDES}
)


class PairCorpus:
    """`keys` holds each row's two sentence keys, which are 0 for a row without a pair."""

    def __init__(self, spec: PathSpec, reader: PairReader, limit: int | None = None) -> None:
        sources = _sources(spec, reader)
        # A Hub data set has no public fingerprint, and the stored runs that trained on one recorded this.
        parts = [
            fingerprint(reader.parts_of(each)) if isinstance(each, Path) else each._fingerprint for each in sources
        ]
        self.fingerprint = xxhash.xxh3_128_hexdigest(" ".join(parts).encode())
        self._languages, self._cache_key = reader.languages, _cache_key(self.fingerprint, reader, limit)
        try:
            self._rows = datasets.Dataset.from_generator(
                _generate,
                _FEATURES,
                gen_kwargs={"sources": sources, "reader": reader, "limit": limit},
                fingerprint=self._cache_key,
            )
        except DatasetGenerationError as error:
            raise error.__cause__ or error from None
        self.keys = np.column_stack([self._rows.data.column(f"{side}_key").to_numpy() for side in SIDES])

    def texts(self, rows: Sequence[int] | np.ndarray) -> list[tuple[str, str]]:
        found = self._rows[list(map(int, rows))]
        return list(zip(found["source"], found["target"], strict=True))

    def tokenised(self, tokenizer: Tokenizer) -> Any:
        """A `Dataset` of the token ids of the sources and the targets."""
        languages = self._languages

        def ids(*sides: list[str]) -> pyarrow.Table:
            columns = [
                tokenizer([normalise(text) for text in texts], code)
                for texts, code in zip(sides, languages, strict=True)
            ]
            return pyarrow.table([pyarrow.array(each, pyarrow.list_(pyarrow.int32())) for each in columns], names=SIDES)

        key = _cache_key(self._cache_key, tokenizer.fingerprint())
        # One rank tokenises while the others wait, however long that takes. They reuse its file.
        with FileLock(Path(datasets.config.HF_DATASETS_CACHE, f"nearkin-{key}.lock")):
            return self._rows.select_columns(list(SIDES)).map(
                ids,
                input_columns=list(SIDES),
                batched=True,
                batch_size=10_000,
                writer_batch_size=10_000,
                features=datasets.Features(dict.fromkeys(SIDES, datasets.List(datasets.Value("int32")))),
                new_fingerprint=key,
                desc="Tokenising",
            )


def _cache_key(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr((_CACHE_VERSION, parts)).encode())


def _sources(spec: PathSpec, reader: PairReader) -> tuple[Any, ...]:
    sources: list[Any] = []
    for entry in as_list(spec):
        if is_hub_name(entry):
            sources.append(load_from_hub(entry))
        else:  # both of two parallel texts may be named
            sources += [file for file in reader.find(entry) if len(reader.parts_of(file)) == 1 or file not in sources]
    return tuple(sources)


def _generate(sources: tuple[Any, ...], reader: PairReader, limit: int | None) -> Iterator[dict[str, Any]]:
    usable = 0
    for each in sources:
        name = str(each) if isinstance(each, Path) else each.info.dataset_name
        pairs = reader.read(each) if isinstance(each, Path) else reader.pairs(hub_rows(each, name), name)
        before = usable
        for source, target in pairs:
            keys = (sentence_key(source), sentence_key(target)) if source else (0, 0)
            yield {"source": source, "target": target, "source_key": keys[0], "target_key": keys[1]}
            usable += bool(source)
            if usable == limit:
                return
        if usable == before:
            raise InputError(
                f"{name} holds no {'-'.join(reader.languages)} pair. Rows need text on both sides, and chat rows a "
                "system message such as 'Translate to English'."
            )
