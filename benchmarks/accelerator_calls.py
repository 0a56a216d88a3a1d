"""Forward passes, attention calls and waits in a training step, counted on the tests' pretend accelerator."""

import logging
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

from harness import argument_parser, print_table
from lightning import Callback, Trainer
from torch import nn

from nearkin.datamodules import ParallelDataModule
from nearkin.encoders.text import TextEncoder, backbones, chunks
from nearkin.tasks import JisrTask

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import pretend_accelerator
from pretend_accelerator import counts

MODELS = ("paraphrase-multilingual-MiniLM-L12-v2", "all-mpnet-base-v2")
STEPS = 4


class Counting(Callback):
    """Counts from the end of the first step, in which the optimiser's state is made."""

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 1:
            counts.clear()
        self.a_step = {name: count / STEPS for name, count in counts.items()}


def count(model, corpus):
    encoder, counting = TextEncoder(model, layer=1, max_length=128), Counting()
    vocabulary = len(backbones.token_table(encoder.backbone).weight)
    for table in encoder.modules():  # T5 has two, which share their weights
        if isinstance(table, nn.Embedding) and len(table.weight) == vocabulary:
            table.register_forward_hook(lambda *_: counts.update(["forward passes"]))
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    trainer = Trainer(max_steps=1 + STEPS, gradient_clip_val=1.0, limit_val_batches=0, callbacks=[counting], **quiet)
    trainer.fit(JisrTask(encoder=encoder), datamodule=ParallelDataModule(corpus, batch_size=64))
    names = ("forward passes", "attention calls", "reads", "blocking copies")
    return {name: f"{counting.a_step.get(name, 0):g}" for name in names}


def main():
    corpus = argument_parser(__doc__).parse_args().data / "alignment/train"
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    pretend_accelerator.install()
    rows = []
    for model in MODELS:
        with patch.object(backbones, "padding_per_group", return_value=chunks.PADDING_PER_GROUP):
            rows.append({"model": model, "groups": "a CPU's", **count(model, corpus)})
        rows.append({"model": model, "groups": "an accelerator's", **count(model, corpus)})
    print_table("One layer, batches of 64 pairs: the mean of a step", rows)


if __name__ == "__main__":
    main()
