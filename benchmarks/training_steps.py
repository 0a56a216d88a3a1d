"""Three ways to train the same model on the same batches, each returning the time at which each step ended."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from datasets import Dataset
from lightning import Callback, Trainer
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.base.sampler import DefaultBatchSampler
from sentence_transformers.sentence_transformer import losses
from transformers import PrinterCallback, TrainerCallback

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


def ours(job, **options):
    ends = []

    class Clock(Callback):
        def on_train_batch_end(self, trainer, *_):
            # Only at the two ends, so that the steps between never wait for the device.
            ends.append(job.now() if trainer.global_step in (job.untimed, job.steps) else None)

    data, task = job.data(), JisrTask(encoder=job.encoder(**options), loss=SymmetricInfoNCE())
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


def peer(job, **cached):
    """SentenceTransformerTrainer, with its plain loss or, given its settings, its cached one."""
    ends, model = [], job.encoder().model

    class Clock(TrainerCallback):
        def on_step_end(self, *_, **__):
            ends.append(job.now())

    def in_order(dataset, batch_size, **_):
        return DefaultBatchSampler(range(len(dataset)), batch_size, True)

    pairs = [pair for batch in job.batches() for pair in batch]
    data = Dataset.from_dict({"anchor": [pair[0] for pair in pairs], "positive": [pair[1] for pair in pairs]})
    loss = (
        losses.CachedMultipleNegativesRankingLoss(model, **cached)
        if cached
        else losses.MultipleNegativesRankingLoss(model)
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = SentenceTransformerTrainingArguments(
            folder,
            per_device_train_batch_size=job.batch,
            max_steps=job.steps,
            batch_sampler=in_order,
            bf16=has_native_bf16(job.device),
            use_cpu=job.device == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = SentenceTransformerTrainer(model, settings, data, loss=loss, callbacks=[Clock()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return ends


def padded_loop(job):
    ends, model, loss = [], job.encoder().model.to(job.device), SymmetricInfoNCE()
    optimiser = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], 1e-4, fused=True)
    for batch in job.batches():
        sides = [
            model.tokenizer(list(side), padding=True, truncation=True, max_length=128, return_tensors="pt")
            for side in zip(*batch, strict=True)
        ]
        with torch.autocast(job.device, torch.bfloat16, enabled=has_native_bf16(job.device)):
            value = loss(*(model(dict(side.to(job.device)))["sentence_embedding"] for side in sides))
        value.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        ends.append(job.now())
    return ends
