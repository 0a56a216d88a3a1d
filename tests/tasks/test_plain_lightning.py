"""Each task runs under a plain Trainer, with Lightning's own callbacks."""

import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from stand_ins import TASKS

from nearkin import InputError
from nearkin.datamodules import PlanDataModule, StepDataModule
from nearkin.samples import SAMPLES
from nearkin.tasks import ExecutionStage1, ExecutionStage2


def plain_trainer(**settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(**quiet | {"enable_checkpointing": "callbacks" in settings} | settings)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class EpochEnds(Callback):
    def __init__(self):
        self.steps = []

    def on_train_epoch_end(self, trainer, task):
        self.steps.append(trainer.global_step)


@pytest.mark.parametrize("name", [*TASKS, "link_model"])
def test_fit_validate_and_load(build, name):
    task, data, parts = build(name)
    monitor, epochs = f"dev/{task.metric}", EpochEnds()
    best = ModelCheckpoint(monitor=monitor, mode="max")
    plain_trainer(max_epochs=3, callbacks=[best, epochs]).fit(task, datamodule=data)
    assert epochs.steps == [data.batches_per_epoch * epoch for epoch in (1, 2, 3)]

    loaded = type(task).load_from_checkpoint(best.best_model_path, **parts)
    assert loaded.hparams == task.hparams and {"lr", "warmup", "schedule"} < task.hparams.keys()
    (figures,) = plain_trainer().validate(loaded, datamodule=build(name)[1], verbose=False)
    assert figures[monitor] == pytest.approx(float(best.best_model_score), abs=1e-5)


def test_testing_a_loaded_detector_on_other_data_refits_nothing(build):
    task, data, _ = build("execution_stage2")
    trainer = plain_trainer(max_epochs=2)
    trainer.fit(task, datamodule=data)
    trainer.save_checkpoint("task.ckpt")
    loaded = ExecutionStage2.load_from_checkpoint("task.ckpt")
    dev, train = SAMPLES / "dev_traces.jsonl", SAMPLES / "traces.jsonl"
    swapped = PlanDataModule(attack_calls=False, train=dev, dev=train, test=dev)
    (figures,) = plain_trainer().test(loaded, datamodule=swapped, verbose=False)
    plain_trainer().validate(loaded, datamodule=swapped, verbose=False)
    assert figures["test/f1"] == pytest.approx(task.latest.figures["f1"]) and loaded.threshold == task.threshold
    torch.testing.assert_close(loaded.state_dict(), task.state_dict(), atol=0, rtol=0)


def test_ircp_is_tested_on_its_test_split(build):
    task, data, _ = build("ircp")
    (figures,) = plain_trainer().test(task, datamodule=data, verbose=False)
    assert figures["test/spearman"] == pytest.approx(task.score("test").figures["spearman"])


def test_testing_without_a_test_set_says_so(build):
    task, data, _ = build("execution_stage1")
    with pytest.raises(InputError, match="no test set"):
        plain_trainer().test(task, datamodule=data)


def test_early_stopping(build):
    task, data, _ = build("execution_stage2")
    trainer = plain_trainer(max_epochs=50, callbacks=[EarlyStopping("dev/f1", min_delta=1, patience=2, mode="max")])
    trainer.fit(task, datamodule=data)
    assert trainer.current_epoch == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"max_epochs": 3},
        {"max_steps": 11, "val_check_interval": 3},
        {"max_epochs": 3, "accumulate_grad_batches": 3},
        {"max_epochs": 3, "limit_train_batches": 0.8},
    ],
)
def test_every_checkpoint_resumes_to_the_same_bytes_in_the_same_epochs(build, tmp_path, settings):
    def fitted(*callbacks, checkpoint=None):
        task, data, _ = build("execution_stage1")
        epochs = EpochEnds()
        plain_trainer(callbacks=[epochs, *callbacks], **settings).fit(task, datamodule=data, ckpt_path=checkpoint)
        return task.state_dict(), epochs.steps

    each_step = ModelCheckpoint("kept", "step-{step}", save_top_k=-1, every_n_train_steps=1)
    each_epoch = ModelCheckpoint("kept", "epoch-{step}", save_top_k=-1, save_on_train_epoch_end=True)
    weights, epoch_ends = fitted(each_step, each_epoch)
    checkpoints = sorted(tmp_path.glob("kept/*.ckpt"))
    assert len(checkpoints) == epoch_ends[-1] + 3
    for checkpoint in checkpoints:
        step = int(checkpoint.stem.rpartition("=")[2])
        resumed, later_ends = fitted(checkpoint=checkpoint)
        torch.testing.assert_close(resumed, weights, atol=0, rtol=0)
        assert later_ends == [end for end in epoch_ends if end > step]


def test_lightnings_overfitting_repeats_the_first_batches(build, monkeypatch):
    drawn, batch_at = [], StepDataModule.batch_at
    monkeypatch.setattr(StepDataModule, "batch_at", lambda data, n, *rest: drawn.append(n) or batch_at(data, n, *rest))
    task, data, _ = build("execution_stage1")
    plain_trainer(max_epochs=2, overfit_batches=2).fit(task, datamodule=data)
    assert drawn == [0, 1, 0, 1]


def test_a_schedule_needs_a_length(build):
    with pytest.raises(InputError, match="needs the run's length"):
        task, data, _ = build("execution_stage2")
        plain_trainer(max_time="00:00:00:01").fit(task, datamodule=data)


def test_a_checkpoint_selects_no_class(build):
    task, data, _ = build("execution_stage1")
    trainer = plain_trainer(max_steps=1)
    trainer.fit(task, datamodule=data)
    trainer.save_checkpoint("task.ckpt")
    stored = torch.load("task.ckpt")
    stored["hyper_parameters"]["_instantiator"] = "lightning.pytorch.cli.instantiate_module"
    torch.save(stored, "task.ckpt")
    assert type(ExecutionStage1.load_from_checkpoint("task.ckpt")) is ExecutionStage1
