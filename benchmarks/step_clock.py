"""A callback that times training steps in any release of nearkin. `against_release.py` names it in an override."""

import time
from pathlib import Path

from lightning import Callback

UNTIMED_STEPS = 3  # in which kernels are compiled


class StepClock(Callback):
    """Writes the mean seconds from the end of one step to the end of the next, so that the turns of epochs count."""

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == UNTIMED_STEPS:
            self.began = time.perf_counter()
        if trainer.global_step == trainer.max_steps:
            seconds = (time.perf_counter() - self.began) / (trainer.max_steps - UNTIMED_STEPS)
            Path(trainer.default_root_dir, "seconds_a_step").write_text(str(seconds))
