"""A model ships only if it beats its warm start and chance, and a debug run never does."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from stand_ins import ENGLISH, write_rows

from nearkin import Evaluation
from nearkin.datamodules.base import StepDataModule
from nearkin.metrics.chance import Chance, auroc_spread_by_chance
from nearkin.metrics.detection import auroc_against_chance, detection_figures
from nearkin.samples import SAMPLES
from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint
from nearkin.tasks.base import Task
from nearkin.tasks.execution_stage1 import ExecutionStage1


def with_random_labels(name):
    rows = [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]
    labels = random.Random(0).choices(["benign", "adversarial"], weights=[4, 1], k=len(rows))
    shuffled = [row | {"label": label, "attack_call_ids": []} for row, label in zip(rows, labels, strict=True)]
    return write_rows(Path(name), shuffled)


def pair_file(name, count, label_of):
    rng = random.Random(name)
    texts = [[" ".join(rng.sample(ENGLISH, 5)) for _ in range(2)] for _ in range(count)]
    return write_rows(Path(name), [label_of(rng, first, second) for first, second in texts])


@pytest.fixture
def scripted(nearkin, quick, monkeypatch):
    """Trains with the dev evaluation of each step given, the warm start's first."""

    def train(evaluations, *settings, **attributes):
        def evaluate(task, split):
            is_fitting = task.trainer.state.status == "running"
            step = task.trainer.global_step if is_fitting else read_checkpoint(run.best_checkpoint)["global_step"]
            return evaluations[step]

        attributes = {"metric": "score", "evaluate": evaluate, "statistic": Task.statistic} | attributes
        for name, value in attributes.items():
            monkeypatch.setattr(ExecutionStage1, name, value)
        run, steps = RunFolder("run"), [f"trainer.max_steps={len(evaluations) - 1}", "trainer.val_check_interval=1"]
        return nearkin("train", *quick["execution_stage1"], *steps, *settings, "output_dir=run"), run

    return train


def hits(count, of=100):
    return Evaluation({"score": count / of}, rows=np.arange(of) < count)


def test_a_detector_trained_on_random_labels_does_not_ship(nearkin, quick):
    train, dev = map(with_random_labels, ("traces.jsonl", "dev_traces.jsonl"))
    settings = [*quick["execution_stage2"], f"data.train={train}", f"data.dev={dev}", "trainer.val_check_interval=4"]
    assert nearkin("train", *settings, "output_dir=default").status == 1
    settings.append("encoder=provenance")  # which is free enough to beat its warm start by luck
    outcome = nearkin("train", *settings, "output_dir=run")
    assert outcome.status == 1 and "which chance could give" in outcome.out and not RunFolder("run").final.exists()
    unguarded = nearkin("train", *settings, "gate.significance=null", "output_dir=unguarded")
    assert unguarded.status == 0 and "ships although dev auroc" in unguarded.err


def test_ircp_trained_on_random_labels_does_not_ship(nearkin, quick):
    def at_random(rng, first, second):
        return {"text1": first, "text2": second, "similarity": rng.random()}

    files = [f"data.{split}={pair_file(f'{split}.jsonl', 100, at_random)}" for split in ("train", "dev")]
    outcome = nearkin("train", *quick["ircp"], "data.database=null", *files, "output_dir=run")
    assert outcome.status == 1 and "which chance could give" in outcome.out


def test_the_spread_of_auroc_is_that_of_dealt_labels():
    rng, labels = np.random.default_rng(0), np.arange(60) < 20
    dealt = [detection_figures(rng.random(60), labels, 0)["auroc"] for _ in range(1000)]
    assert auroc_spread_by_chance(20, 40) == pytest.approx(np.std(dealt), rel=0.07)


def test_auroc_from_ranks_is_the_area_under_the_curve():
    energies, labels = np.random.default_rng(0).integers(8, size=60), np.arange(60) < 20
    expected = roc_auc_score(labels, energies)
    assert auroc_against_chance(energies, labels, np.arange(60)).value == pytest.approx(expected)


def test_copies_of_a_run_are_no_more_evidence_than_the_run():
    energies, labels, tasks = np.random.default_rng(0).random(40), np.arange(40) < 20, np.arange(40)
    once = auroc_against_chance(energies, labels, tasks)
    copied = auroc_against_chance(*(np.repeat(each, 9) for each in (energies, labels, tasks)))
    assert copied.spread == pytest.approx(once.spread, rel=0.15)


def test_more_checkpoints_to_choose_among_need_a_wider_margin():
    assert Chance("auroc", 0.63, 0.5, 0.05).is_beaten(0.01, tries=1)
    assert not Chance("auroc", 0.63, 0.5, 0.05).is_beaten(0.01, tries=5)
    assert Chance("error", 0.37, 0.5, 0.05, higher_is_better=False).needed(0.01, 5) == pytest.approx(0.356, abs=1e-3)


@pytest.mark.parametrize(("count", "status"), [(58, 1), (70, 0)])
def test_a_task_may_declare_its_chance_level(scripted, count, status):
    assert scripted([hits(40), hits(count)], chance_level=0.5)[0].status == status


@pytest.mark.parametrize(("count", "status"), [(51, 1), (60, 0)])
def test_the_gate_may_require_an_interval_above_zero(scripted, count, status):
    outcome, _ = scripted([hits(50), hits(count)], "gate.require=interval")
    assert outcome.status == status and ("includes zero" in outcome.out) == bool(status)


def test_an_interval_without_rows_is_refused_before_training(scripted):
    outcome, run = scripted([Evaluation({"score": 0.1}), Evaluation({"score": 0.9})], "gate.require=interval")
    assert outcome.status == 2 and "needs rows" in outcome.err and not run.path.exists()


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1), (3, 1, 2)])
def test_the_best_checkpoint_that_passes_ships(scripted, nearkin, order):
    figures = [{"score": 0.5, "guard": 0.9}, {"score": 0.6, "guard": 0.9}, {"score": 0.7, "guard": 0.9}]
    figures.append({"score": 0.8, "guard": 0.1})
    outcome, run = scripted([Evaluation(figures[each]) for each in (0, *order)], must_not_fall=("guard",))
    assert outcome.status == 0 and run.result()["best"] == 0.7 and run.result()["best_step"] == order.index(2) + 1
    run.result_file.unlink()
    assert nearkin("train", "resume=run").status == 0 and run.result()["best"] == 0.7


def test_a_refusal_survives_resuming(scripted, nearkin):
    _, run = scripted([hits(40), hits(58)], chance_level=0.5)
    run.result_file.unlink()
    assert nearkin("train", "resume=run").status == 1
    run.result_file.unlink()
    assert "gate.significance cannot change" in nearkin("train", "resume=run", "gate.significance=null").err


@pytest.mark.parametrize(
    ("setting", "batches", "validated"),
    [
        ("fast_dev_run=true", [0], [0, 1]),
        ("fast_dev_run=3", [0, 1, 2], [0, 3]),
        ("overfit_batches=2", [0, 1, 0, 1], [0, 1, 2, 3, 4]),
        ("overfit_batches=0.25", [0, 0], [0, 1, 2]),
        ("limit_train_batches=1", [0, 1], [0, 1, 2]),
        ("limit_val_batches=0", list(range(8)), [0, 8]),
    ],
)
def test_a_debug_run_works_and_never_ships(nearkin, monkeypatch, setting, batches, validated):
    drawn, batch_at = [], StepDataModule.batch_at
    monkeypatch.setattr(StepDataModule, "batch_at", lambda data, n, *rest: drawn.append(n) or batch_at(data, n, *rest))
    outcome = nearkin("train", "task=execution_stage1", "trainer.max_epochs=2", f"+trainer.{setting}", "output_dir=run")
    assert outcome.status == 1 and "debug run" in outcome.out and not RunFolder("run").final.exists(), outcome.err
    assert drawn == batches and RunFolder("run").curve("dev/effective_rank")[0] == validated


def test_validating_every_few_epochs(nearkin):
    settings = ["task=execution_stage1", "trainer.max_epochs=4", "+trainer.check_val_every_n_epoch=2"]
    assert nearkin("train", *settings, "output_dir=run").status in (0, 1)
    assert RunFolder("run").curve("dev/effective_rank")[0] == [0, 8, 16] and RunFolder("run").last_checkpoint.exists()
    both = nearkin("train", *settings, "trainer.val_check_interval=3")
    assert both.status == 2 and "are both set" in both.err


def test_spearman_at_the_ceiling_of_two_valued_labels_is_explained(nearkin, quick):
    def same_or_not(rng, first, second):
        is_same = rng.random() < 0.5
        return {"text1": first, "text2": f"{first} bar" if is_same else second, "similarity": int(is_same)}

    files = [f"data.{split}={pair_file(f'{split}.jsonl', 60, same_or_not)}" for split in ("train", "dev")]
    outcome = nearkin("train", *quick["ircp"], "data.database=null", *files, "trainer.max_steps=2")
    assert outcome.status == 1 and "only 2 values" in outcome.err
    assert "ceiling of 0.8" in outcome.out and "task.lr" not in outcome.out


def test_coordinates_that_are_no_better_than_a_guess_get_a_warning(nearkin, quick, trained, database, with_report):
    outcome = nearkin("train", *quick["ircp"], "task.coordinate_weight=1e-12", "output_dir=run")
    assert outcome.status == 0 and "no better than a guess" in outcome.err
    assert "no better than a guess" in RunFolder("run").report_file.read_text()
    embed = ["embed", "--database", database, "-o", "out.parquet", "--model"]
    assert "on the model's dev set" in nearkin(*embed, "run/final").err
    manifest = Path("run/final/nearkin.json")  # as the first release wrote it, with no dev figures
    manifest.write_text(manifest.read_text().replace("dev_coordinate_errors", "unused"))
    assert "on these messages" in nearkin(*embed, "run/final").err
    assert "guess" not in nearkin(*embed, trained("ircp") / "final").err


def test_a_task_without_rows_ships_on_its_gain_and_is_called_untested(scripted):
    outcome, _ = scripted([Evaluation({"score": 0.5}), Evaluation({"score": 0.51})])
    assert outcome.status == 0 and "Shipped, untested" in outcome.out


@pytest.mark.parametrize(
    ("count", "said", "checkpoint"),
    [(30, "got worse", "last"), (49, "too small to tell", "last"), (51, "too small to tell", "best")],
)
def test_a_refusal_says_why_and_how_to_export(scripted, count, said, checkpoint):
    outcome, run = scripted([hits(50), hits(count)])
    assert outcome.status == 1 and said in run.result()["verdict"]
    assert f"nearkin export {run.checkpoints / checkpoint}.ckpt -o" in outcome.out
