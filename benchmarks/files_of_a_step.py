"""Count, with a profiler, the functions and files of nearkin that one step of a Jisr run goes through."""

import sys
import tempfile
from pathlib import Path

from lightning import Callback

import nearkin
from nearkin.datamodules import ParallelDataModule
from nearkin.encoders import TextEncoder
from nearkin.tasks import JisrTask

PACKAGE = str(Path(nearkin.__file__).parent)


class Profile(Callback):
    """Watches from the start of the third step to the start of the fourth, so that drawing a batch counts."""

    def __init__(self):
        self.functions = set()

    def on_train_batch_start(self, trainer, *_):
        sys.setprofile(self.note if trainer.global_step == 2 else None)

    def note(self, frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(PACKAGE):
            self.functions.add((frame.f_code.co_filename.removeprefix(PACKAGE), frame.f_code.co_qualname))


def functions_of_a_step(encoder, data):
    """Each one's file and name, in a whole run with its gate, journal and progress bar."""
    profile = Profile()
    with tempfile.TemporaryDirectory() as folder:
        nearkin.fit(JisrTask(encoder=encoder), data, folder, max_steps=5, val_check_interval=5, callbacks=[profile])
    return profile.functions


if __name__ == "__main__":
    functions = functions_of_a_step(TextEncoder("paraphrase-multilingual-MiniLM-L12-v2", 1), ParallelDataModule())
    files = sorted({file for file, _ in functions})
    print(*files, f"{len(functions)} functions in {len(files)} files", sep="\n")
