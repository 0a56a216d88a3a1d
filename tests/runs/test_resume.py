import errno
import gc
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from stand_ins import TASKS

from nearkin.cli import main
from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint
from nearkin.tasks.steps import StepKeeper

MODULES = ("config.launch", "config.objects", "runs.gated", "tasks.jisr", "tasks.ircp", "tasks.execution_stage2")


def _train_until(arguments, batch, number):
    """Signals itself at the start of a batch, or for batch -1, while it scores the warm start."""
    torch.set_num_threads(1)
    gc.freeze()
    hook = "on_validation_start" if batch < 0 else "on_train_batch_start"
    original = getattr(StepKeeper, hook)

    def signalling(self, trainer, task, *rest):
        if batch < 0 or trainer.global_step == batch // trainer.accumulate_grad_batches:
            os.kill(os.getpid(), number)
        original(self, trainer, task, *rest)

    setattr(StepKeeper, hook, signalling)
    main(["train", *arguments])


def stop_at(batch, number, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"nearkin.{module}" for module in MODULES])
    process = context.Process(target=_train_until, args=(arguments, batch, number))
    process.start()
    process.join(120)
    return process.exitcode


def weights(run):
    files = sorted(Path(run, "final").rglob("*.safetensors"))
    assert files
    return [file.read_bytes() for file in files]


@pytest.mark.parametrize("task", TASKS)
def test_a_stopped_run_ends_with_the_bytes_of_an_unbroken_one(nearkin, quick, trained, task, tmp_path):
    run = RunFolder(tmp_path / "run (1), ب")
    assert stop_at(6, signal.SIGTERM, *quick[task], f"output_dir={run.path}") == 143
    assert read_checkpoint(run.last_checkpoint)["global_step"] == 7
    assert stop_at(19, signal.SIGINT, f"resume={run.path}") == 130  # a step that is validated
    assert stop_at(30, signal.SIGKILL, f"resume={run.path}") == -signal.SIGKILL
    assert nearkin("train", f"resume={run.path}").status == 0
    assert weights(run.path) == weights(trained(task))
    assert run.metrics() == RunFolder(trained(task)).metrics()


def test_a_signal_before_the_first_step_with_accumulation_and_workers(nearkin, quick, tmp_path):
    settings = [
        *quick["execution_stage1"],
        "trainer.accumulate_grad_batches=2",
        "trainer.max_steps=40",
        "data.num_workers=1",
    ]
    assert stop_at(-1, signal.SIGTERM, *settings, f"output_dir={tmp_path / 'run'}") == 143
    assert stop_at(4, signal.SIGTERM, f"resume={tmp_path / 'run'}") == 143
    assert nearkin("train", "resume=run").status == nearkin("train", *settings, "output_dir=whole").status == 0
    assert weights("run") == weights("whole")


def test_a_full_disk_leaves_the_last_whole_checkpoint(nearkin, quick, trained, monkeypatch):
    save = torch.save

    def fill_up(checkpoint, stream):
        if checkpoint["global_step"] == 40:
            stream.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(checkpoint, stream)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", fill_up)
        outcome = nearkin("train", *quick["execution_stage1"], "output_dir=run")
    assert outcome.status == 3 and "No space left" in outcome.err
    assert read_checkpoint(RunFolder("run").last_checkpoint)["global_step"] == 20
    assert nearkin("train", "resume=run").status == 0 and weights("run") == weights(trained("execution_stage1"))


@pytest.fixture
def unfinished(trained, tmp_path):
    run = RunFolder(shutil.copytree(trained("jisr_align"), tmp_path / "run"))
    run.result_file.unlink()
    return run


def test_data_may_move_but_not_change_and_nor_may_the_recipe(nearkin, unfinished, pairs_file):
    Path("changed.jsonl").write_text(pairs_file.read_text().replace("bar", "ber", 1))
    assert "fingerprint of train differs" in nearkin("train", "resume=run", "data.train=changed.jsonl").err
    assert "task.lr cannot change" in nearkin("train", "resume=run", "task.lr=1").err
    assert nearkin("train", "resume=run", f"data.train={shutil.copy(pairs_file, 'moved.jsonl')}").status == 0


def test_a_stored_config_selects_no_class(nearkin, unfinished):
    stored = unfinished.config_file.read_text()
    unfinished.config_file.write_text(
        stored.replace("trainer:\n", "trainer:\n  callbacks: [{_target_: os.mkdir, path: made}]\n")
    )
    assert nearkin("train", "resume=run").status == 2
    unfinished.config_file.write_text(stored.replace("nearkin.losses.info_nce.SymmetricInfoNCE", "os.abort"))
    assert nearkin("train", "resume=run").status == 0 and not Path("made").exists()


def test_two_processes_never_share_a_run(nearkin, unfinished):
    with unfinished.locked():
        assert "Another process" in nearkin("train", "resume=run").err


def test_finishing_a_run_leaves_the_users_files_in_its_folder(nearkin, unfinished):
    mine = unfinished.path / "prepared/train_pairs.jsonl"
    mine.parent.mkdir()
    mine.write_text("mine")
    assert nearkin("train", "resume=run").status == 0 and mine.read_text() == "mine"
