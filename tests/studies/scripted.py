"""A task whose scores follow a script, so that a sweep's right answer is known."""

import json
from pathlib import Path

import numpy as np
import torch

from nearkin import Evaluation, StepDataModule, Task

ROWS = 40
CONFIG = """# @package _global_
task: {_target_: scripted.Scripted, gain: 0.1, bonus: 0.0, script: null}
data: {_target_: scripted.Numbers, dev: null, batch_size: 2}
trainer: {max_steps: 3, val_check_interval: 1, enable_progress_bar: false}
"""


class Numbers(StepDataModule):
    def __init__(self, dev, **common):
        super().__init__(**common)
        self.dev = dev

    def load(self):
        self.train_size, self.has_test = 8, True
        self.fingerprints = {
            "train": "numbers",
            "dev": Path(self.dev).read_text() if self.dev else "dev",
            "test": "test",
        }

    def make_batch(self, rows, mine, chance):
        return rows[mine]


class Counter(torch.nn.Module):
    def __init__(self, steps=0.0):
        super().__init__()
        self.ballast = torch.nn.Parameter(torch.zeros(50_000))
        self.register_buffer("steps", torch.tensor(steps))

    def save(self, folder):
        torch.save(self.state_dict(), folder / "weights.pt")

    @classmethod
    def load(cls, folder):
        made = cls()
        made.load_state_dict(torch.load(folder / "weights.pt"))
        return made


class Scripted(Task):
    """Step 2 gains most on dev, `gain + bonus`, and loses as much on test. A `script` gives other figures."""

    metric = "score"
    lower_is_better = ("error",)

    def __init__(self, gain, bonus, script):
        super().__init__(Counter())
        self.level, self.script = gain + bonus, script and json.loads(Path(script).read_text())

    def training_step(self, batch, index):
        self.encoder.steps += 1
        if self.level > 1:
            raise ValueError("too much")
        return self.encoder.ballast.sum()

    def evaluate(self, split):
        step = int(self.encoder.steps)
        level = [0, self.level - 0.02, self.level, self.level - 0.01][step] * (1 if split == "dev" else -1)
        level, error = self.script[step] if self.script else (level, 0.5)
        noise = np.random.default_rng([self.data.seed, step]).normal(0, 0.01, ROWS)
        rows = 0.5 + level + noise - noise.mean() + (0.001 * self.data.seed if step else 0)
        errors = error + noise - noise.mean()
        figures = {"score": rows.mean(), "error": errors.mean()}
        return Evaluation(figures, rows, ids=[f"{split}-{row}" for row in range(ROWS)], guard_rows={"error": errors})
