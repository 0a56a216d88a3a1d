"""A run has to earn its model."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from stand_ins import TASKS, toy_pairs, write_rows

from nearkin import Evaluation
from nearkin.config.command_line import read_command_line
from nearkin.config.compose import compose_config
from nearkin.encoders import TextEncoder
from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint
from nearkin.tasks.jisr import JisrTask
from nearkin.training.gate import Gate

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("task", TASKS)
def test_the_result_is_the_best_of_the_curve(trained, task):
    run = RunFolder(trained(task))
    result = run.result()
    steps, values = run.curve(f"dev/{result['metric']}")
    assert steps == [0, 20, 40] and result["shipped"] and result["task"] == task
    assert result["warm_start"] == values[0] < result["best"] == max(values) == values[steps.index(result["best_step"])]
    assert result["gain_interval"][0] <= result["best"] - result["warm_start"] <= result["gain_interval"][1]
    assert run.curve("loss")[0] == list(range(1, 41))
    assert f"{result['best']:.4f}" in (run.final / "README.md").read_text()


@pytest.mark.parametrize("task", TASKS)
def test_a_tie_with_the_warm_start_loses_and_is_reported(nearkin, quick, with_report, task):
    outcome = nearkin("train", *quick[task], "task.lr=0", "trainer.max_steps=3", "gate.require=gain", "output_dir=run")
    assert outcome.status == 1 and "Not shipped" in outcome.out
    assert not RunFolder("run").final.exists() and RunFolder("run").result()["best_step"] == 0
    assert all(part in RunFolder("run").report_file.read_text() for part in ("data:image/png", "Not shipped"))


def test_the_gate_needs_p_at_1_to_hold(bert):
    task, gate, before = JisrTask(encoder=TextEncoder(bert)), Gate("gain"), Evaluation({"f1": 0.5, "p_at_1": 0.9})
    assert gate.refusal(task, before, Evaluation({"f1": 0.6, "p_at_1": 0.9})) is None
    assert "p_at_1 fell" in gate.refusal(task, before, Evaluation({"f1": 0.6, "p_at_1": 0.89}))


def test_nan_stops_the_run(nearkin, quick):
    outcome = nearkin("train", *quick["jisr_align"], "task.lr=1e30", "output_dir=run")
    assert outcome.status == 3 and "NaN" in outcome.err and "Traceback" not in outcome.err
    assert not RunFolder("run").final.exists()


def test_a_failed_fit_gives_back_the_threads(nearkin, quick):
    torch.set_num_threads(2)
    try:
        outcome = nearkin("train", *quick["execution_stage2"], "task.lr=1e30", "output_dir=run")
        assert outcome.status == 3 and torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_an_export_that_scores_differently_is_not_shipped(nearkin, quick, monkeypatch, bert):
    monkeypatch.setattr(JisrTask, "export", lambda task, folder: shutil.copytree(bert, folder, dirs_exist_ok=True))
    outcome = nearkin("train", *quick["jisr_align"], "output_dir=run")
    assert outcome.status == 3 and "exported model scores" in outcome.err and not list(Path("run").glob("*final*"))


def test_the_last_step_is_validated_and_periodic_checkpoints_are_kept(nearkin, quick):
    nearkin(
        "train",
        *quick["execution_stage2"],
        "trainer.max_steps=23",
        "checkpoint.every_n_epochs=2",
        "checkpoint.every_n_steps=10",
        "output_dir=run",
    )
    assert RunFolder("run").curve("dev/f1")[0] == [0, 20, 23]
    assert sorted(int(path.stem[5:]) for path in Path("run/checkpoints").glob("step-*")) == [8, 10, 16, 20]


def test_a_run_that_time_stops_is_still_judged(nearkin, quick):
    outcome = nearkin(
        "train",
        *quick["execution_stage1"],
        "trainer.max_steps=1000000",
        "trainer.val_check_interval=999999",
        "trainer.max_time=00:00:00:02",
        "output_dir=run",
    )
    result = RunFolder("run").result()
    assert outcome.status == 0 and 0 < result["best_step"] == result["steps"] < 1000000


@pytest.mark.parametrize(("settings", "moves"), [(["task.learn_temperature=false"], False), ([], True)])
def test_the_scale_is_learnt_and_clamped(nearkin, quick, settings, moves):
    nearkin("train", *quick["jisr_align"], "task.temperature=0.01", "trainer.max_steps=5", *settings, "output_dir=run")
    temperatures = RunFolder("run").curve("temperature")[1]
    assert min(temperatures) == pytest.approx(0.01) and (max(temperatures) > 0.01001) == moves


def test_the_schedule(trained):
    rates = RunFolder(trained("jisr_align")).curve("lr")[1]
    assert rates == pytest.approx([2.5e-3, 5e-3, *(2.5e-3 * (1 + math.cos(math.pi * step / 38)) for step in range(38))])


def test_the_optimiser_of_the_config_is_fused_adamw(trained):
    (stored,) = read_checkpoint(trained("jisr_align") / "checkpoints/last.ckpt")["optimizer_states"]
    settings = {(group["fused"], group["eps"], group["betas"]) for group in stored["param_groups"]}
    assert settings == {(True, 1e-6, (0.9, 0.98))}


def test_checkpoints_leave_out_the_frozen_table(trained):
    weights = read_checkpoint(trained("jisr_align") / "checkpoints/last.ckpt")["state_dict"]
    assert not [name for name in weights if "word_embeddings" in name] and all(map(torch.is_tensor, weights.values()))


@pytest.mark.parametrize(("logger", "written"), [("tensorboard", "events.out.*"), ("wandb", "*.wandb")])
def test_other_loggers(nearkin, quick, logger, written, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    assert nearkin("train", *quick["execution_stage1"], f"logger={logger}", "output_dir=run").status == 0
    logged = b"".join(file.read_bytes() for file in Path("run").rglob(written))
    assert b"dev/effective_rank" in logged and b"result/best_step" in logged


@pytest.mark.parametrize(
    ("experiment", "task", "expected"),
    [
        (
            "jisr_reference",
            "jisr_align",
            {"task.lr": 3e-4, "data.batch_size": 512, "task.aligner": "spans", "seed": 1234},
        ),
        ("jisr_hard_negatives", "jisr_align", {"data.hard_negatives": True}),
        (
            "execution_reference",
            "execution_stage1",
            {"trainer.max_epochs": 10, "task.lr": 1e-4, "encoder.kind": "graph"},
        ),
        ("execution_reference", "execution_stage2", {"trainer.max_epochs": 3, "data.attack_calls": False}),
        (
            "ircp_reference",
            "ircp",
            {"task.lr": 2e-5, "task.warmup": 100, "trainer.max_epochs": 5, "task.distillation": 0},
        ),
    ],
)
def test_each_recipe_has_its_settings_and_runs(nearkin, quick, experiment, task, expected):
    from nearkin.runs.record import flatten

    named = ["encoder.name=any"] if "hard" in experiment else []
    assert (
        flatten(compose_config(read_command_line([f"task={task}", f"experiment={experiment}", *named])).values).items()
        >= expected.items()
    )
    small = ["encoder.width=32"] if "execution" in task else ["data.num_workers=1"]
    assert nearkin(
        "train", *quick[task], f"experiment={experiment}", *small, "trainer.max_steps=2", "output_dir=run"
    ).status in (0, 1)
    assert RunFolder("run").result()["steps"] == 2


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("بيانات.jsonl", "بيانات.jsonl"),
        ("my pairs(1).jsonl", "my pairs(1).jsonl"),
        ("[أ.jsonl, café.jsonl]", ["أ.jsonl", "café.jsonl"]),
        ("[{path: ذهب (2).jsonl, del_cost: 0.45},b.jsonl]", [{"path": "ذهب (2).jsonl", "del_cost": 0.45}, "b.jsonl"]),
    ],
)
def test_paths_need_no_quotes(typed, meant):
    assert compose_config(read_command_line(["task=jisr_align", f"data.dev={typed}"])).values["data"]["dev"] == meant


def test_a_users_own_task_ships_resumes_and_sweeps(nearkin, bert, tmp_path):
    example = shutil.copytree(
        ROOT / "examples/retrieval", tmp_path / "mine", ignore=shutil.ignore_patterns("__pycache__")
    )
    assert sum(len(file.read_text().splitlines()) for file in example.rglob("retrieval.*")) < 60
    write_rows(tmp_path / "rows.jsonl", [{"Question": first, "Passage": second} for first, second in toy_pairs(400)])
    settings = [
        "task=retrieval",
        "data.train=rows.jsonl",
        f"encoder.name={bert}",
        "encoder.max_length=32",
        "trainer.max_epochs=3",
        "--config-dir",
        "mine",
    ]
    assert nearkin("train", "-m", *settings, "task.lr=0,5e-3", "output_dir=sweep").status == 0
    run = RunFolder("sweep/task.lr=0.005")
    shipped = run.result()["best"]
    assert (
        shipped > 2 * run.result()["warm_start"]
        and not json.loads(Path("sweep/task.lr=0/result.json").read_text())["shipped"]
    )
    run.result_file.unlink()
    assert nearkin("train", f"resume={run.path}").status == 2
    assert (
        nearkin("train", f"resume={run.path}", "--config-dir", "mine").status == 0 and run.result()["best"] == shipped
    )


def test_a_refused_run_leaves_the_users_empty_folder(nearkin):
    Path("mine").mkdir()
    for folder in ("mine", "new"):
        assert nearkin("train", "task=execution_stage1", "data.train=missing.jsonl", f"output_dir={folder}").status == 2
    assert list(Path("mine").iterdir()) == [] and not Path("new").exists()


def test_the_ircp_recipe_trains_the_token_table(nearkin, quick):
    settings = [each for each in quick["ircp"] if "token_table" not in each]
    nearkin("train", *settings, "experiment=ircp_reference", "trainer.max_steps=2", "output_dir=run")
    assert any("word_embeddings" in name for name in read_checkpoint(RunFolder("run").last_checkpoint)["state_dict"])


def test_the_jisr_recipe_says_when_it_has_no_marian_model(nearkin):
    recipe = ["train", "experiment=jisr_reference", "data.train=missing.tsv"]
    assert "starts from paraphrase-multilingual-MiniLM-L12-v2, because" in nearkin(*recipe).err
    assert "Marian" not in nearkin(*recipe, "encoder.name=mine").err


def test_a_recipe_that_asks_for_a_setting_resumes_without_it(nearkin, quick):
    nearkin("train", *quick["jisr_align"], "experiment=jisr_hard_negatives", "trainer.max_steps=2", "output_dir=run")
    RunFolder("run").result_file.unlink()
    assert "Resuming from step 2" in nearkin("train", "resume=run").err
