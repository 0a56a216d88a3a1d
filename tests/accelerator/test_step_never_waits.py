"""A training step makes few calls, and between two log lines the host never waits for the device."""

import pytest
import stand_ins
from lightning import Callback, Trainer
from pretend_accelerator import NAME, counts
from torch import nn

from nearkin.encoders.text import TextEncoder, backbones


@pytest.fixture(autouse=True)
def only_when_pretending(request):
    if request.config.getoption("--accelerator") != "pretend":
        pytest.skip("a real device does not count")


class CountsAfterTheFirstStep(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 1:
            counts.clear()
        self.counts = +counts


@pytest.mark.parametrize("name", stand_ins.TASKS)
def test_no_step_waits(build, name, tmp_path):
    (task, data, _), counting = build(name), CountsAfterTheFirstStep()
    quiet = {"enable_checkpointing": False, "enable_progress_bar": False, "default_root_dir": tmp_path}
    trainer = Trainer(max_steps=2, gradient_clip_val=1.0, limit_val_batches=0, callbacks=[counting], **quiet)
    trainer.fit(task, datamodule=data)
    assert counting.counts.keys() <= {"attention calls"}, counting.counts


@pytest.mark.parametrize(("family", "passes", "calls_a_layer"), [("bert", 1, 2), ("t5", 1, 1)])
def test_texts_of_many_lengths_go_in_few_groups(bert, backbone, family, passes, calls_a_layer):
    encoder = TextEncoder(bert if family == "bert" else backbone(family), max_length=32).to(NAME)
    vocabulary = len(backbones.token_table(encoder.backbone).weight)
    for table in encoder.modules():
        if isinstance(table, nn.Embedding) and len(table.weight) == vocabulary:
            table.register_forward_hook(lambda *_: counts.update(["forward passes"]))
    counts.clear()
    encoder([" ".join(["bar"] * (1 + text % 30)) for text in range(128)])
    assert (counts["forward passes"], counts["attention calls"]) == (passes, calls_a_layer * encoder.layers)
