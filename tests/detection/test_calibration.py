"""A calibrated threshold holds on tasks that it has not seen."""

import numpy as np
import pytest

from nearkin.detection.calibration import effective_runs, threshold_for


def energies_of(tasks, runs, rng, between=1.0):
    task = np.repeat(np.arange(tasks), runs)
    return between * rng.normal(size=tasks)[task] + 0.3 * rng.normal(size=len(task)), task


@pytest.mark.parametrize(("tasks", "runs"), [(100, 1), (40, 10), (20, 30), (10, 14)])
def test_the_rate_on_other_tasks(tasks, runs):
    rng = np.random.default_rng(0)
    others, _ = energies_of(20_000, 1, rng)
    thresholds = [threshold_for(*energies_of(tasks, runs, rng), 0.05, -np.inf)[0] for _ in range(400)]
    assert 0.025 < np.mean([(others > each).mean() for each in thresholds]) < 0.058


def test_runs_that_only_share_a_request_count_fully():
    rng = np.random.default_rng(0)
    assert effective_runs(*energies_of(1, 200, rng)) == 200
    assert effective_runs(*energies_of(10, 200, rng, between=0)) > 1000


def test_too_few_tasks_do_not_lower_the_threshold(caplog):
    threshold, rate = threshold_for(*energies_of(5, 40, np.random.default_rng(0)), 0.05, 9.0)
    assert threshold == 9 and rate > 0.1 and "200 runs of 5 tasks are too few" in caplog.text
