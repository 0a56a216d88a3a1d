"""The default gate ships no noise and refuses no real gain, and a refusal says why."""

import lightning
import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import EMAWeightAveraging
from scipy.stats import ttest_rel

from nearkin import Evaluation, Task, fit
from nearkin.config.command_line import read_command_line
from nearkin.config.compose import compose_config
from nearkin.formats.documents.document import Link
from nearkin.metrics.bootstrap import bootstrap_interval, bootstrap_spread
from nearkin.metrics.chance import paired_change
from nearkin.metrics.detection import auroc_of, misranked_shares
from nearkin.metrics.links import stretches_of
from nearkin.storage.weights import read_checkpoint
from nearkin.tasks import IRCPTask
from nearkin.tasks.evaluation import mean_over_sets
from nearkin.tasks.resampling import gain_interval
from nearkin.training.gate import Gate

LOSSES = np.random.default_rng(0).uniform(1, 2, 100)


class Guarded(Task):
    metric, must_not_fall, may_fall_by = "score", ("guard",), IRCPTask.may_fall_by


def scored(hits, guarded=80, losses=None, **figures):
    rows, guard = np.arange(100) < hits, np.arange(100) < guarded
    figures |= {"score": hits / 100, "guard": guarded / 100}
    return Evaluation(figures, rows, guard_rows={"guard": guard}, losses=losses)


def refusal(before, after, require="evidence"):
    return Gate(require, validations=5).refusal(Guarded(None), before, after)


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (scored(60, losses=LOSSES), None),
        (scored(51, losses=LOSSES), "too small to tell"),
        (scored(51, losses=0.9 * LOSSES), None),
        (scored(51, losses=0.97 * LOSSES), "too small to tell"),  # steady, but as small as drift
        (scored(51, losses=0.92 * LOSSES + np.resize([-0.9, 0.9], 100)), "too small to tell"),  # large, but not steady
        (scored(50, losses=0.5 * LOSSES), "did not beat"),
        (scored(60, guarded=79, losses=LOSSES), None),
        (scored(60, guarded=70, losses=LOSSES), "got worse"),
    ],
)
def test_what_counts_as_evidence(after, said):
    found = refusal(scored(50, losses=LOSSES), after)
    assert found is None if said is None else said in found


def test_the_other_rules_are_as_they_were():
    assert refusal(scored(50), scored(51), "gain") is None
    assert "guard fell" in refusal(scored(50), scored(60, guarded=79), "gain")
    assert "includes zero" in refusal(scored(50, losses=LOSSES), scored(51, losses=LOSSES / 2), "interval")


@pytest.mark.parametrize(("kept", "ships"), [(0.77, True), (0.76, False)])
def test_reply_retrieval_may_fall_by_three_points_in_each_set(kept, ships):
    before, after = scored(50, reply_retrieval=0.8), scored(70, reply_retrieval=kept)
    assert (refusal(before, after) is None) == ships and refusal(before, after, "gain") is None
    mixtures = (mean_over_sets({"chat": each, "other": scored(50, reply_retrieval=0.8)}) for each in (before, after))
    assert (refusal(*mixtures) is None) == ships


@pytest.mark.parametrize("recipe", ["jisr_reference", "ircp_reference", "execution_reference"])
def test_a_published_recipe_keeps_its_rule(recipe):
    assert compose_config(read_command_line([f"experiment={recipe}"])).values["gate"]["require"] == "gain"


def test_the_paired_test_is_students_and_counts_a_group_once():
    before, after = LOSSES, LOSSES[::-1] - 0.05
    change, expected = paired_change([(before, after, None)]), ttest_rel(after, before, alternative="less")
    assert (change.after - change.before) / change.error == pytest.approx(expected.statistic)
    assert change.is_a_fall(expected.pvalue * 1.01) and not change.is_a_fall(expected.pvalue * 0.99)
    copied = paired_change([(before.repeat(7), after.repeat(7), np.arange(100).repeat(7))])
    assert (copied.error, copied.freedom) == pytest.approx((change.error, 99))


def test_misranked_shares_add_up_to_auroc():
    energies, labels = np.random.default_rng(0).integers(8, size=60), np.arange(60) < 20
    assert misranked_shares(energies, labels).mean() == pytest.approx(1 - auroc_of(energies, labels))


def test_one_group_gives_no_interval_of_zero_width():
    before, after = (Evaluation({}, np.arange(20) < hits, groups=[0] * 20) for hits in (10, 12))
    low, high = gain_interval(Guarded(None), before, after)
    assert low <= 0 < 0.1 < high
    hits = after.rows
    assert np.ptp(bootstrap_interval(lambda rows: hits[rows].mean(), after.groups)) > 0.3
    assert bootstrap_spread(lambda rows: hits[rows].mean(), after.groups) == pytest.approx(0.11, abs=0.02)
    assert gain_interval(Guarded(None), Evaluation({}, np.zeros(1)), Evaluation({}, np.ones(1))) is None
    links = [Link((line,), (line,)) for line in range(9)]
    assert len(stretches_of([links], [links])) == 9


def test_averaged_weights_ship_as_they_were_scored_and_a_callback_logs_at_its_step(build, tmp_path):
    seen = {}

    class Watch(lightning.Callback):
        def on_validation_batch_end(self, trainer, task, *_):
            seen[trainer.global_step] = {name: value.clone() for name, value in task.state_dict().items()}

        def on_validation_epoch_end(self, trainer, task):
            task.log("in_validation", 1.0)

        def on_train_epoch_end(self, trainer, task):
            task.log("after_epoch", 1.0)

    task, data, again = build("jisr_align")
    callbacks = [EMAWeightAveraging(decay=0.8), Watch()]
    result = fit(task, data, tmp_path / "run", max_steps=40, val_check_interval=20, callbacks=callbacks)
    stored = read_checkpoint(result.run.best_checkpoint)["state_dict"]
    assert result.shipped and all(torch.equal(value, seen[result.best_step][name]) for name, value in stored.items())
    type(task).load_from_checkpoint(result.run.best_checkpoint, **again)  # it knows its frozen weights
    assert result.run.curve("in_validation")[0] == result.run.curve("dev/f1")[0] == [0, 20, 40]
    assert result.run.curve("after_epoch")[0][0] == data.batches_per_epoch
