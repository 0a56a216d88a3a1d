"""Align two folders of documents on a Ray cluster, filter the pairs, and write them as Parquet.

    pip install ".[ray]"
    python align_and_filter.py arabic/ english/ corpus/ --src-lang ar --tgt-lang en --model jisr

A text and its translation have the same name. Every machine must see the three folders under the same paths.
"""

import argparse
import os
from pathlib import Path

import ray

from nearkin import Aligner, InputError
from nearkin.corpus import PairFilter, read_sentences


class SoundPairs:
    """Ray makes one for each worker, so the model is loaded once. It aligns a document, and gives its kept pairs."""

    def __init__(self, model, languages):
        self.aligner, self.languages = Aligner.load(model), languages
        self.filter = PairFilter(self.aligner.encoder)

    def __call__(self, row):
        try:
            source, target = map(read_sentences, (row["source"], row["target"]), self.languages)
        except InputError as error:
            print(f"Skipped: {error}", flush=True)
            return
        links = [link for link in self.aligner.align(source, target, *self.languages) if link.source and link.target]
        pairs = [(" ".join(source[i] for i in link.source), " ".join(target[j] for j in link.target)) for link in links]
        for link, pair, judgement in zip(links, pairs, self.filter.judge(pairs, *self.languages), strict=True):
            if judgement.keep:
                yield dict(zip(self.languages, pair, strict=True)) | {"score": link.score, "document": row["name"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("sources", "targets", "output"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--src-lang", required=True)
    parser.add_argument("--tgt-lang", required=True)
    parser.add_argument("--model", default="LaBSE")
    parser.add_argument("--address", help="of a running cluster. Default: Ray's choice, which is a local one at first.")
    given = parser.parse_args()
    if given.output.exists():  # Ray would add its files to those that are there
        parser.error(f"{given.output} exists already. Name a new folder.")
    documents = [
        {"name": file.name, "source": str(file), "target": str(given.targets / file.name)}
        for file in sorted(given.sources.iterdir())
    ]
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(given.address, include_dashboard=False)
    gpus, cpus = (int(ray.cluster_resources().get(kind, 0)) for kind in ("GPU", "CPU"))
    ray.data.from_items(documents, override_num_blocks=len(documents)).flat_map(
        SoundPairs,
        fn_constructor_args=(given.model, (given.src_lang, given.tgt_lang)),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=gpus or max(cpus - 1, 1)),  # a CPU is left to write
        num_cpus=0 if gpus else 1,
        num_gpus=1 if gpus else 0,
    ).write_parquet(str(given.output), min_rows_per_file=100_000)


if __name__ == "__main__":
    main()
