import csv
import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import scripted
from equal_settings import NOISES, calls_one_better, simulated_study
from scipy import stats

from nearkin import RunFolder, RunResult, SweepResult
from nearkin import train as train_in_python
from nearkin.metrics.differences import BySeed, pooled_spread


@pytest.fixture
def train(nearkin):
    Path("own/task").mkdir(parents=True)
    Path("own/task/scripted.yaml").write_text(scripted.CONFIG)
    return lambda *settings: nearkin("train", "--config-dir=own", "task=scripted", *settings)


@pytest.fixture
def sweep(train):
    return lambda *settings: train("-m", "output_dir=sweep", *settings)


def table(name):
    with Path("sweep", f"{name}.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_equal_settings_are_seldom_told_apart_and_unequal_ones_are():
    rng = np.random.default_rng(0)
    studies = [simulated_study(rng, noise, temperatures=2) for noise in NOISES.values() for _ in range(100)]
    assert np.mean([calls_one_better(study) for study in studies]) <= 0.05
    covered = [row["low"] <= 0 <= row["high"] for study in studies for row in study.effects()]
    assert 0.93 <= np.mean(covered) <= 0.98
    unequal = [simulated_study(rng, NOISES["All alike"], temperatures=2, advantage=10) for _ in range(40)]
    assert np.mean([calls_one_better(study) for study in unequal]) > 0.9


def test_an_interval_is_the_t_tests_over_seeds_and_widens_by_what_the_seeds_share():
    values, draws = {0: 1.0, 1: 2.0, 2: 4.0}, np.random.default_rng(0).normal(size=(1, 500))
    plain = stats.ttest_1samp(list(values.values()), 0).confidence_interval()
    assert BySeed(values).difference()[1:] == pytest.approx(tuple(plain))
    same = BySeed(dict.fromkeys(values, 0.0), dict.fromkeys(values, draws), groups=50).difference()
    assert same.high == pytest.approx(stats.t.isf(0.025, 49) * draws.std(ddof=1) * (50 / 49) ** 0.5)


def test_spreads_are_pooled_as_in_a_blocked_anova_unless_one_setting_is_wild():
    figures = np.random.default_rng(0).normal(size=(4, 3))
    residuals = figures - figures.mean(0) - figures.mean(1, keepdims=True) + figures.mean()
    settings = [BySeed(dict(enumerate(row))) for row in figures]
    assert pooled_spread(settings) == pytest.approx((2 * np.square(residuals).sum() / 6, 6))
    assert pooled_spread([*settings, BySeed({0: 0, 1: 300, 2: -200})]) is None


def test_the_tables_rank_what_training_gave_on_dev_and_count_every_job(sweep, nearkin, with_report, browser):
    outcome = sweep("seed=0,1,2", "task.gain=0.1,-0.2,0.3,2", "task.bonus=0,0.05")
    rows = table("settings")
    assert list(rows[0])[:14] == [
        *("task.bonus task.gain seeds shipped warm_start dev test error behind_best behind_low behind_high".split()),
        *("test_behind_best test_behind_low test_behind_high".split()),
    ]
    levels = np.array([0.35, 0.3, 0.15, 0.1, -0.15, -0.2])
    assert column(rows[:6], "dev") == pytest.approx(0.501 + levels)
    assert column(rows[:6], "test") == pytest.approx(0.501 - levels)
    assert column(rows[:6], "behind_best") == pytest.approx(0.35 - levels)
    assert column(rows[:6], "test_behind_best") == pytest.approx(levels - 0.35)
    assert [(row["seeds"], row["shipped"], row["failed"]) for row in rows[3:7]] == [
        ("3", "3", "0"),
        ("3", "0", "0"),
        ("3", "0", "0"),
        ("0", "0", "3"),
    ]
    effects = {(row["key"], row["value"], row["against"]): row["effect"] for row in table("effects")}
    assert effects.pop(("task.gain", "2", "0.1")) == ""
    assert {key: float(value) for key, value in effects.items()} == pytest.approx(
        {("task.bonus", "0.05", "0"): 0.05, ("task.gain", "-0.2", "0.1"): -0.3, ("task.gain", "0.3", "0.1"): 0.2}
    )
    assert column(table("summary")[12:18], "mean") == pytest.approx([0.351] * 3 + [0.301] * 3)
    for sentence in ("task.bonus=0.05 task.gain=0.3 has the best", "Worse than the warm start", "6 failed"):
        assert sentence in outcome.out

    page = browser.new_page()
    page.goto(Path("sweep/report.html").absolute().as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    page.get_by_role("link").first.click()
    assert "On test, score went from 0.5000 to 0.1520" in page.inner_text("body")

    for run in Path("sweep").glob("seed*"):
        RunFolder(run).remove_weights()
    assert nearkin("compare", "sweep").out in outcome.out
    (found,) = nearkin("compare", "sweep", "--against", "task.gain=1e-1", "task.bonus=0.0", "--json").rows
    assert column(found["settings"][:6], "behind_best") == pytest.approx(0.1 - levels)
    assert "Name one of these" in nearkin("compare", "sweep", "--against", "task.gain=7").err
    (pair,) = nearkin("compare", *(f"sweep/seed=0,task.bonus=0,task.gain={gain}" for gain in (0.1, 0.3)), "--json").rows
    assert pair["dev"]["interval"] == pytest.approx([0.2, 0.2]) and pair["test"]["difference"] == pytest.approx(-0.2)


def test_one_seed_gives_no_interval_and_no_claim(sweep):
    outcome = sweep("task.gain=0.1,0.3")
    assert [row["behind_low"] for row in table("settings")] == ["", ""]
    assert "The seeds are too few" in outcome.out and "Cannot be told from it: task.gain=0.1." in outcome.out


def test_jobs_with_other_settings_are_not_averaged(sweep):
    sweep("seed=0,1")
    sweep("task.gain=0.3", "seed=0,1,2")
    rows = table("settings")
    assert [(row["task.gain"], row["seeds"]) for row in rows] == [("0.3", "1"), ("0.1", "2")]
    assert column(table("summary"), "mean") == pytest.approx([0.802, 0.6005, 0.6005])


def test_a_key_that_is_swept_later_has_a_value_in_the_earlier_jobs(sweep):
    sweep("seed=0,1")
    sweep("task.gain=0.1,0.3", "seed=0,1")
    assert [(row["task.gain"], row["seeds"]) for row in table("settings")] == [("0.3", "2"), ("0.1", "2")]


def test_jobs_on_other_data_are_not_ranked_together(sweep):
    for name in "ab":
        Path(name).write_text(name)
    sweep("data.dev=a,b", "task.gain=0.1,0.2")
    rows = table("settings")
    assert [(row["data.dev"], row["data_group"]) for row in rows] == [("a", "1"), ("a", "1"), ("b", "2"), ("b", "2")]
    assert column(rows, "behind_best") == pytest.approx([0, 0.1, 0, 0.1])
    Path("a").write_text("shorter")
    assert "The data has changed" in sweep("data.dev=a,b", "task.gain=0.1,0.2,0.3").err
    (changed,) = [row for row in table("settings") if (row["data.dev"], row["task.gain"]) == ("a", "0.3")]
    assert (changed["dev"], changed["refused"]) == ("", "1")


def test_only_the_best_settings_weights_are_kept(sweep, train, nearkin, monkeypatch):
    def weights():
        return {file: file.stat().st_size for file in Path("sweep").rglob("*") if file.suffix in (".ckpt", ".pt")}

    held, evaluate = [], scripted.Scripted.evaluate

    def watched(task, split):
        held.append({file.parts[1].partition(",")[2] for file in weights()})
        return evaluate(task, split)

    monkeypatch.setattr(scripted.Scripted, "evaluate", watched)
    settings = ["seed=0,1,2", "task.gain=0.1,0.4,0.2,0.3", "checkpoint.keep=best"]
    assert sweep(*settings).status == 0 and max(map(len, held)) == 2
    assert {file.parts[1] for file in weights()} == {f"seed={seed},task.gain=0.4" for seed in range(3)}
    assert train("output_dir=alone").status == 0
    size = {name: sum(file.stat().st_size for file in Path(name).rglob("*")) for name in ("sweep", "alone")}
    assert size["sweep"] < 12 * size["alone"] / 4
    kept, rows = weights(), table("settings")
    assert sweep(*settings).status == 0 and (weights(), table("settings")) == (kept, rows)
    assert [run.final is not None for run in SweepResult.load("sweep").runs.values()] == [True] * 3 + [False] * 9
    lost = "sweep/seed=0,task.gain=0.1"
    for command in (["evaluate", "run", lost, "--config-dir=own"], ["export", lost, "-o", "served"]):
        assert "has removed the weights" in nearkin(*command).err


def test_a_sweep_that_ships_nothing_keeps_trained_weights_to_export(sweep, nearkin):
    assert sweep("task.gain=-0.1,-0.2", "checkpoint.keep=best").status == 1
    last = "sweep/task.gain=-0.1/checkpoints/last.ckpt"
    assert nearkin("export", last, "-o", "served", "--config-dir=own").status == 0
    assert scripted.Counter.load(Path("served")).steps == 3


@pytest.mark.parametrize("stop", [None, 1, 2])
def test_the_best_trained_checkpoint_is_known_although_a_later_one_is_selected(train, stop, monkeypatch):
    Path("script.json").write_text(json.dumps([[0, 0.5], [0.3, 0.9], [0.1, 0.4], [0.2, 0.9]]))
    settings = ["task.script=script.json", "task.must_not_fall=[error]"]

    def interrupt(task, batch, index):
        if task.global_step + 1 == stop:
            signal.raise_signal(signal.SIGTERM)

    if stop:
        with monkeypatch.context() as patch:
            patch.setattr(scripted.Scripted, "on_train_batch_start", interrupt)
            with pytest.raises(SystemExit):
                train_in_python(["--config-dir=own", "task=scripted", *settings, "output_dir=run"])
    assert train(*settings, "resume=run" if stop else "output_dir=run").status == 0
    result, scores = RunResult.load("run"), RunFolder("run").scores()
    assert (result.best_step, result.best, result.trained) == pytest.approx((2, 0.6, 0.8))
    assert [scores[f"test/{model}"].mean() for model in ("warm_start", "best", "trained")] == pytest.approx(
        [0.5, 0.6, 0.8]
    )
    assert scores["dev/ids"][7] == "dev-7" and not result.run.trained_checkpoint.exists()
    assert result.warm_start_test["score"] == pytest.approx(0.5)
    assert 0.09 < result.test_gain_interval[0] < 0.1 < result.test_gain_interval[1] < 0.11


def test_the_user_chooses_the_figure_that_selects(train):
    Path("script.json").write_text(json.dumps([[0, 0.5], [0.3, 0.4], [-0.1, 0.1], [0.2, 0.3]]))
    train("task.script=script.json", "task.metric=error", "output_dir=free")
    train("task.script=script.json", "task.metric=error", "task.must_not_fall=[score]", "output_dir=guarded")
    free, guarded = (RunFolder(name).result() for name in ("free", "guarded"))
    assert (free["best_step"], guarded["best_step"], free["higher_is_better"]) == (2, 3, False)
    assert 0.39 < free["gain_interval"][0] < 0.4 < free["gain_interval"][1] < 0.41
    for key in ("metric=f1", "must_not_fall=[f1]"):
        outcome = train(f"task.{key}")
        assert outcome.status == 2 and "one of score, error" in outcome.err


@pytest.mark.parametrize(
    ("task", "metric"), [("jisr_align", "p_at_1"), ("execution_stage2", "auroc"), ("ircp", "pearson")]
)
def test_a_chosen_figure_has_its_own_interval(nearkin, quick, task, metric):
    nearkin(
        "train",
        *quick[task],
        "trainer.max_steps=10",
        f"task.metric={metric}",
        "task.must_not_fall=[]",
        "output_dir=run",
    )
    result, scores = RunFolder("run").result(), RunFolder("run").scores()
    assert result["best"] == result["dev"]["best"][metric] and len(scores["dev/ids"]) == len(scores["dev/best"])
    assert scores["draws/dev/best"].mean() == pytest.approx(result["best"], abs=0.03)
    assert result["gain_interval"][0] <= result["best"] - result["warm_start"] <= result["gain_interval"][1]


def test_wandb_gets_the_shipped_models_result(sweep, monkeypatch):
    import wandb

    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    runs, finish = [], wandb.Run.finish

    def noted(run, *arguments, **named):
        runs.append((run.name, run.group, dict(run.summary)))
        finish(run, *arguments, **named)

    monkeypatch.setattr(wandb.Run, "finish", noted)
    outcome = sweep("task.gain=2,0.1", "logger=wandb")
    assert outcome.status == 0, outcome.err
    assert [run[:2] for run in runs] == [("task.gain=2", "sweep"), ("task.gain=0.1", "sweep")]
    summary = runs[1][2]
    assert [summary[name] for name in ("dev/score", "test/score", "best_step")] == pytest.approx([0.6, 0.4, 2])
    assert summary["verdict"].startswith("Shipped") and "verdict" not in runs[0][2]


def test_an_unfinished_sweep_is_compared(sweep, nearkin):
    sweep("task.gain=0.1,0.3", "seed=0,1")
    shutil.rmtree("sweep/seed=1,task.gain=0.3")
    (found,) = nearkin("compare", "sweep", "--json").rows
    assert [(row["seeds"], row["unfinished"]) for row in found["settings"]] == [(1, 1), (2, 0)]
    assert found["settings"][1]["behind_best"] == pytest.approx(0.2)
