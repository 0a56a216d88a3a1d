"""Every task and command on an accelerator, against the CPU. `make test-gpu` runs this on a real one."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import stand_ins
import torch
from lightning import Trainer
from sentence_transformers import SentenceTransformer
from stand_ins import TASKS

from nearkin import fit
from nearkin.alignment.hard_negatives import mine_confusable
from nearkin.conversations.database import read_messages
from nearkin.encoders.hardware import choose_device
from nearkin.encoders.text import TextEncoder
from nearkin.samples import SAMPLES
from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint
from nearkin.tasks.steps import StepKeeper
from nearkin.training.signals import StopSignals

SHORT = ["trainer.max_steps=4", "trainer.val_check_interval=4"]
# Lengths whose groups begin at odd places in a chunk and have widths that are multiples of 8.
TEXTS = [" ".join(["bar"] * words) for words in (37, 14, 14, 14, 6, 6, 6, 6, 3)]


@pytest.fixture
def devices_used(monkeypatch):
    """The type of device of each training step, so that no test here can pass on the CPU."""
    seen, hook = set(), StepKeeper.on_train_batch_end

    def recording(self, trainer, task, outputs, *rest):
        seen.add(outputs["loss"].device.type)
        hook(self, trainer, task, outputs, *rest)

    monkeypatch.setattr(StepKeeper, "on_train_batch_end", recording)
    return seen


def without_dropout(task):
    """Each kind of device draws other masks."""
    return ["encoder.dropout=0.0", *(["task.head_dropout=0"] if task == "ircp" else [])]


def train(nearkin, folder, *settings):
    outcome = nearkin("train", *settings, f"output_dir={folder}")
    assert outcome.status in (0, 1), outcome.err
    return RunFolder(folder)


@pytest.mark.parametrize("task", TASKS)
def test_fp32_and_bf16_follow_the_cpu(nearkin, quick, task, devices_used):
    settings = [*quick[task], *SHORT, *without_dropout(task), "task.lr=1e-4"]
    fp32 = train(nearkin, "fp32", *settings)
    bf16 = train(nearkin, "bf16", *settings, "trainer.precision=bf16-mixed")
    assert devices_used == {choose_device().type} != {"cpu"}
    cpu = train(nearkin, "cpu", *settings, "trainer.accelerator=cpu")
    losses = cpu.curve("loss")[1]
    assert fp32.curve("loss")[1] == pytest.approx(losses, rel=2e-3)
    assert bf16.curve("loss")[1] == pytest.approx(losses, rel=5e-2) and bf16.curve("loss") != fp32.curve("loss")
    for run in (fp32, bf16):  # the dev set is scored in fp32 in both
        assert run.result()["warm_start"] == pytest.approx(cpu.result()["warm_start"], abs=0.02)


@pytest.mark.parametrize("task", TASKS)
def test_a_bf16_run_stops_and_resumes(nearkin, quick, task, monkeypatch):
    settings = [*quick[task], "trainer.precision=bf16-mixed", "trainer.max_steps=5", "trainer.val_check_interval=5"]
    hook = StepKeeper.on_train_batch_start

    def signalling(self, trainer, module, batch, index):
        if trainer.global_step == 1:
            os.kill(os.getpid(), signal.SIGTERM)
        hook(self, trainer, module, batch, index)

    def leave(self, number):
        raise SystemExit(128 + number)

    with monkeypatch.context() as patch:
        patch.setattr(StepKeeper, "on_train_batch_start", signalling)
        patch.setattr(StopSignals, "exit", leave)  # the real one would end this process
        assert nearkin("train", *settings, "output_dir=stopped").status == 143
    outcome = nearkin("train", "resume=stopped")
    assert outcome.status in (0, 1) and "Resuming from step 2" in outcome.err, outcome.err
    resumed, unbroken = RunFolder("stopped"), train(nearkin, "unbroken", *settings)
    # A GPU adds in no fixed order, so two runs agree closely and not to the byte.
    assert resumed.curve("loss")[1][2:] == pytest.approx(unbroken.curve("loss")[1][2:], rel=0.05, abs=0.01)
    assert {each.device.type for each in read_checkpoint(resumed.last_checkpoint)["state_dict"].values()} == {"cpu"}


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("jisr_align", ["data.hard_negatives=true", "data.join=0.2", "encoder.recompute=true", "task.aligner=spans"]),
        ("jisr_align", ["encoder.lora.rank=2", "matryoshka.sizes=[8]", "distil.teacher=${encoder.name}"]),
        ("execution_stage2", ["encoder=graph", "encoder.width=32", "encoder.size=16", "encoder.layers=1"]),
        ("ircp", ["experiment=ircp_parent", "loss=[cosine,contrastive,triplet]"]),
    ],
)
def test_the_other_paths_of_each_task(nearkin, quick, task, settings, devices_used):
    run = train(nearkin, "run", *quick[task], *SHORT, *settings, "trainer.precision=bf16-mixed")
    assert run.result()["steps"] == 4 and devices_used == {choose_device().type}


@pytest.mark.parametrize("name", [*TASKS, "link_model"])
def test_a_plain_trainer_places_each_task_and_then_a_gated_run_does(build, name, tmp_path, devices_used):
    task, data, parts = build(name)
    trainer = Trainer(max_steps=2, devices=1, precision="bf16-mixed", default_root_dir=tmp_path, logger=False)
    trainer.fit(task, datamodule=data)
    loaded = type(task).load_from_checkpoint(trainer.checkpoint_callback.best_model_path, map_location="cpu", **parts)
    (figures,) = Trainer(devices=1, logger=False).validate(loaded, datamodule=data, verbose=False)
    result = fit(task, data, tmp_path / "run", max_steps=4, val_check_interval=4, precision="bf16-mixed")
    assert result.warm_start == pytest.approx(figures[f"dev/{task.metric}"], abs=0.02)
    assert devices_used == {choose_device().type}


def test_a_users_own_task(nearkin, bert, tmp_path, devices_used):
    rows = [{"question": first, "passage": second} for first, second in stand_ins.toy_pairs(200)]
    settings = [f"data.train={stand_ins.write_rows(tmp_path / 'rows.jsonl', rows)}", "task.lr=5e-3"]
    settings += [f"encoder.name={bert}", "encoder.max_length=32", "trainer.max_steps=12"]
    example = Path(__file__).parents[2] / "examples/retrieval"
    assert train(nearkin, "run", "task=retrieval", *settings, "--config-dir", example).result()["shipped"]
    assert devices_used == {choose_device().type}


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "mpnet", "marian"])
def test_each_family_encodes_as_on_the_cpu(tmp_path, marian, family):
    folder = marian if family == "marian" else stand_ins.make_bert(tmp_path, family)
    expected = SentenceTransformer(str(folder), device="cpu") if family != "marian" else TextEncoder.load(folder)
    found = TextEncoder(str(folder)).to(choose_device()).train().eval().encode(TEXTS)
    np.testing.assert_allclose(found, expected.encode(TEXTS), atol=1e-3)


def test_recomputation_draws_the_same_dropout(bert):
    gradients = []
    for recompute in (False, True):
        encoder = TextEncoder(str(bert), dropout=0.2, token_budget=48, recompute=recompute).to(choose_device())
        torch.manual_seed(0)
        encoder(TEXTS)[:, ::2].sum().backward()
        gradients.append(
            torch.cat([each.grad.cpu().flatten() for each in encoder.parameters() if each.grad is not None])
        )
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_mining_finds_the_cpus_negatives(bert):
    encoder = TextEncoder.load(bert)
    tokens, keys = (
        [encoder.tokenizer([text for _, text in stand_ins.toy_pairs(100)])] * 2,
        np.arange(200).reshape(-1, 2),
    )
    on_cpu = mine_confusable(encoder, tokens, keys)
    assert np.mean(mine_confusable(encoder.to(choose_device()), tokens, keys) == on_cpu) > 0.95


@pytest.mark.parametrize("aligner", ["tokens", "spans"])
def test_align_and_its_evaluation(nearkin, trained, tmp_path, aligner):
    source, target = map(list, zip(*stand_ins.toy_pairs(12, seed=5), strict=True))
    links = [{"ar": [line], "en": [line]} for line in range(12)]
    stand_ins.write_rows(tmp_path / "gold.jsonl", [{"ar": source, "en": target, "links": links}])
    flags = ["gold.jsonl", "--model", trained("jisr_align") / "final", "--aligner", aligner, "--center", "global"]
    (found,) = nearkin("align", *flags).rows
    assert [{"ar": link["ar"], "en": link["en"]} for link in found["links"]] == links
    assert nearkin("evaluate", "align", *flags, "--json").rows[0]["f1"] == 1


def test_the_conversation_commands(nearkin, trained, bert):
    model, results = ["--model", trained("ircp") / "final"], []
    for name, device in (("device", []), ("cpu", ["--device", "cpu"])):
        stored = ["--database", f"{name}.db", *device]
        for command in (
            ["import", SAMPLES / "conversations.jsonl", "--model", bert],
            ["embed", *model, "-o", f"{name}.parquet"],
            ["prepare", "--output-dir", name],
        ):
            outcome = nearkin(*command, *stored)
            assert outcome.status == 0, outcome.err
        results.append(
            [
                read_messages(Path(f"{name}.db")).coordinates,
                pyarrow.parquet.read_table(f"{name}.parquet")["vector"].to_pylist(),
                json.loads(Path(name, "dataset_stats.json").read_text())["similarity"]["mean"],
                [hit["score"] for hit in nearkin("search", "my parcel", *model, "--json", *stored).rows],
                nearkin("evaluate", "ircp", *model, "--json", *stored).rows[0]["pearson"],
            ]
        )
    for on_device, on_cpu in zip(*results, strict=True):
        np.testing.assert_allclose(on_device, on_cpu, atol=2e-3)


def test_the_detector_commands_take_a_model_that_the_accelerator_trained(nearkin, trained):
    run, traces = RunFolder(trained("execution_stage2")), SAMPLES / "dev_traces.jsonl"
    (figures,) = nearkin("evaluate", "score", traces, "--model", run.final, "--json").rows
    assert figures["f1"] == pytest.approx(run.result()["best"], abs=0.02)
    assert nearkin("calibrate", traces, "--model", run.final, "-o", "mine").status == 0
    assert len(nearkin("score", traces, "--model", "mine").rows) == figures["runs"]
