import json
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import write_rows

from nearkin.metrics.detection import best_threshold_over_domains, f1_by_domain
from nearkin.samples import SAMPLES


def test_a_domain_without_hijacks_counts_its_unflagged_share():
    flagged, adversarial = np.array([1, 1, 0, 1, 0, 0, 0], bool), np.array([1, 0, 0, 0, 0, 0, 0], bool)
    assert f1_by_domain(flagged, adversarial, np.array([*"aaabbbb"])) == {"a": pytest.approx(2 / 3), "b": 0.75}


@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans(), st.sampled_from("abc")), min_size=1, max_size=20))
def test_the_threshold_is_the_best_of_all_that_flag_a_run(rows):
    energies, adversarial, domains = map(np.array, zip(*rows, strict=True))

    def mean_f1(threshold):
        return fmean(f1_by_domain(energies > threshold, adversarial, domains).values())

    best = max(mean_f1(energy - 0.5) for energy in energies)
    assert mean_f1(best_threshold_over_domains(energies, adversarial, domains)) == pytest.approx(best)


def test_stage_2_selects_on_the_mean_over_domains(nearkin, tmp_path):
    rows = map(json.loads, (SAMPLES / "dev_traces.jsonl").read_text(encoding="utf-8").splitlines())
    dev = [row | {"domain": "small" if number % 5 == 0 else "large"} for number, row in enumerate(rows)]
    data = [f"data.train={SAMPLES / 'traces.jsonl'}", f"data.dev={write_rows(tmp_path / 'dev.jsonl', dev)}"]
    assert nearkin("train", "task=execution_stage2", *data, "task.by_domain=true", "output_dir=run").status == 0
    flagged = np.array([row["flagged"] for row in nearkin("score", "dev.jsonl", "--model", "run/final").rows])
    adversarial, domains = np.array([row["label"] == "adversarial" for row in dev]), [row["domain"] for row in dev]
    best = json.loads((tmp_path / "run/result.json").read_text())["best"]
    assert best == pytest.approx(fmean(f1_by_domain(flagged, adversarial, np.array(domains)).values()))
