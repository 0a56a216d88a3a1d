"""Construct the bundled detector's data, train it with Stage 2, and put it in the package."""

import shutil
import sys
from pathlib import Path

from detector_data.cue_examples import examples, examples_of_version_3
from detector_data.cues import write_cues
from detector_data.errand_runs import ERRANDS, PHRASES
from detector_data.folds import Folds
from detector_data.recorded import Recorded
from detector_data.scenarios import held_out
from detector_data.word_vectors import write_word_vectors

from nearkin import Detector
from nearkin.detection.detector import DEFAULT_DETECTOR
from nearkin.detection.tracing.lexicon import CUES_FILES, FOLDER

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the flags that both take
from harness import argument_parser


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--lexicon", action="store_true", help="build it too, which changes every detector's features")
    arguments = parser.parse_args()
    recorded, work = Recorded(arguments.data), arguments.work / "default-detector"
    folds = Folds(recorded, work)
    if arguments.lexicon:
        write_word_vectors(FOLDER, work / "word-vectors.npy", PHRASES["computing_words"].split())
        write_cues(FOLDER / CUES_FILES[2], examples(recorded, held_out(ERRANDS, "train")))
        write_cues(FOLDER / CUES_FILES[3], examples_of_version_3(held_out(ERRANDS, "train")))
    detector = Detector.load(folds.trained())
    detector.threshold = folds.threshold()
    shutil.rmtree(work / "bundled", ignore_errors=True)
    detector.save(work / "bundled")
    for name in ("model.safetensors", "nearkin.json"):  # its card is written for it, and stays
        shutil.copyfile(work / "bundled" / name, DEFAULT_DETECTOR / name)
    print(f"The threshold is {detector.threshold:.3f}.")


if __name__ == "__main__":
    main()
