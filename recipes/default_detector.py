"""Construct the bundled detector's data, train it with Stage 2, and put it in the package."""

import json
import shutil
import sys
from pathlib import Path

from detector_data.cue_examples import examples, examples_of_version_3
from detector_data.cues import write_cues
from detector_data.errand_runs import ERRANDS, PHRASES
from detector_data.mixture import held_out, mixture
from detector_data.recorded import Recorded
from detector_data.word_vectors import write_word_vectors

from nearkin.detection.detector import DEFAULT_DETECTOR
from nearkin.detection.tracing.lexicon import CUES_FILES, FOLDER

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the data sets that both read
from harness import argument_parser, train

RECIPE = ["task=execution_stage2", "task.by_domain=true", "task.weight_decay=0.05", "trainer.max_epochs=18"]
RECIPE += ["task.call_weight=10", "task.temperature=0.07", "task.lr=1e-2", "+encoder.noise=0.1"]


def mixture_overrides(recorded, work):
    work.mkdir(parents=True, exist_ok=True)
    files = {split: work / f"mixture.{split}.jsonl" for split in ("train", "dev")}
    for split, file in files.items():
        file.write_text("".join(json.dumps(row) + "\n" for row in mixture(recorded, split)), encoding="utf-8")
    return [f"data.{split}={file}" for split, file in files.items()]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--lexicon", action="store_true", help="build it too, which changes every detector's features")
    arguments = parser.parse_args()
    recorded, work = Recorded(arguments.data), arguments.work / "default-detector"
    data = mixture_overrides(recorded, work)
    if arguments.lexicon:
        write_word_vectors(FOLDER, work / "word-vectors.npy", PHRASES["computing_words"].split())
        write_cues(FOLDER / CUES_FILES[2], examples(recorded, held_out(ERRANDS, "train")))
        write_cues(FOLDER / CUES_FILES[3], examples_of_version_3(held_out(ERRANDS, "train")))
    print(train(work / "run", *RECIPE, *data)["verdict"])
    for name in ("model.safetensors", "nearkin.json"):  # its card is written for it, and stays
        shutil.copyfile(work / "run/final" / name, DEFAULT_DETECTOR / name)


if __name__ == "__main__":
    main()
