"""A job of training steps, and nearkin's way through it."""

import time
from dataclasses import dataclass
from pathlib import Path

import torch
from lightning import Callback, Trainer

from nearkin.datamodules.parallel import ParallelDataModule
from nearkin.encoders.hardware import has_native_bf16
from nearkin.encoders.text import TextEncoder
from nearkin.losses.info_nce import SymmetricInfoNCE
from nearkin.tasks.jisr import JisrTask


@dataclass
class Job:
    corpus: Path
    batch: int
    steps: int
    untimed: int  # the first steps, in which kernels are compiled
    device: str

    def encoder(self, **options):
        return TextEncoder("paraphrase-multilingual-MiniLM-L12-v2", 5, max_length=128, **options)

    def data(self):
        data = ParallelDataModule(self.corpus, batch_size=self.batch, join=0.0)
        data.load()
        return data

    def batches(self):
        """The texts of the batches that our datamodule draws."""
        data = self.data()
        data.make_batch = lambda rows, mine, chance: data._corpus.texts(data._rows[rows])
        return [data.batch_at(index) for index in range(self.steps)]

    def now(self):
        if self.device != "cpu":
            torch.accelerator.synchronize()
        return time.perf_counter()

    def end_of(self, step):
        """The time, but only at the two ends of the timed steps, so that those between never wait for the device."""
        return self.now() if step in (self.untimed, self.steps) else None


def train(job, **options):
    """The time at which each step ended. `options` are the encoder's."""
    ends = []

    class Clock(Callback):
        def on_train_batch_end(self, trainer, *_):
            ends.append(job.end_of(trainer.global_step))

    data, task = job.data(), JisrTask(encoder=job.encoder(**options), loss=SymmetricInfoNCE(), token_weight=0)
    Trainer(
        accelerator=job.device,
        devices=1,
        precision="bf16-mixed" if has_native_bf16(job.device) else "32-true",
        max_steps=job.steps,
        gradient_clip_val=1.0,
        limit_val_batches=0,
        callbacks=[Clock()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(task, datamodule=data)
    return ends
