"""A job of training steps, and nearkin's way through it."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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
    in_fp32: bool = False  # even where bf16 is native

    @property
    def in_bf16(self):
        return has_native_bf16(self.device) and not self.in_fp32

    def task(self, **options):
        return JisrTask(encoder=self.encoder(**options), loss=SymmetricInfoNCE(), token_weight=0)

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
        """The seconds on the clock, and those of the CPU, in all threads."""
        if self.device != "cpu":
            torch.accelerator.synchronize()
        return np.array([time.perf_counter(), time.process_time()])

    def end_of(self, step):
        """The time, but only at the two ends of the timed steps, so that those between never wait for the device."""
        return self.now() if step in (self.untimed, self.steps) else None


def train(job, callbacks=(), **options):
    """The time at which each step ended. `options` are the encoder's."""
    ends = []

    class Clock(Callback):
        def on_train_batch_end(self, trainer, *_):
            ends.append(job.end_of(trainer.global_step))

    data, task = job.data(), job.task(**options)
    Trainer(
        accelerator=job.device,
        devices=1,
        precision="bf16-mixed" if job.in_bf16 else "32-true",
        max_steps=job.steps,
        gradient_clip_val=1.0,
        limit_val_batches=0,
        callbacks=[Clock(), *callbacks],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(task, datamodule=data)
    return ends
