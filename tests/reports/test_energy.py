import numpy as np
import pytest

from nearkin import Detector, InputError, RunFolder, reports
from nearkin.detection.model import NO_CALL_ENERGY
from nearkin.reports.energy_runs import gap_of
from nearkin.storage.manifest import write_json


def test_the_gap_is_of_the_energy_that_the_detector_decides_by(trained):
    run = RunFolder(trained("execution_stage2"))
    details, rows = run.details()["best"], run.scores()["dev/best"]
    assert details["threshold"] == Detector.load(run.final).threshold
    assert rows[:, 0].tolist() == (np.array(details["energies"]) > details["threshold"]).tolist()
    assert run.scores()["dev/ids"].tolist() == details["ids"]
    curve = dict(zip(*run.curve("dev/energy_gap"), strict=True))
    assert curve[run.result()["best_step"]] == pytest.approx(gap_of(details), abs=1e-4)


def test_an_overlap_leads_to_its_runs(tmp_path):
    details = {
        "threshold": 2.5,
        "ids": list("abcdefg"),
        "domains": list("xxxyyyy"),
        "adversarial": [False, False, True, False, True, True, True],
        "energies": [0, 4, 2, 1, 3, 9, NO_CALL_ENERGY],
        "suspects": [f"call of {name}" for name in "abcdefg"],
    }
    run = RunFolder(tmp_path)
    shown = {"step": 5, "is_selected": True, "shipped": True}
    write_json(run.details_file, {"warm_start": details, "best": details, "shown": shown})
    assert reports.runs_in_overlap(run)[1:] == [
        ["b", "x", "benign", "false alarm", 4, "call of b"],
        ["c", "x", "adversarial", "missed", 2, "call of c"],
        ["e", "y", "adversarial", "caught", 3, "call of e"],
    ]
    assert len(reports.runs_in_overlap(run, "x")) == 3 and len(reports.runs_in_overlap(run, "y")) == 1
    assert gap_of(details, "y") == pytest.approx(5 / 4.5**0.5)
    assert [axes.get_xscale() for axes in reports.plot_roc(run).axes] == ["log"] * 3
    with pytest.raises(InputError, match="Name one of"):
        reports.runs_in_overlap(run, "z")


def test_a_refused_run_shows_what_training_gave(nearkin, quick):
    assert nearkin("train", *quick["execution_stage2"], "task.lr=0", "gate.require=gain", "output_dir=run").status == 1
    run = RunFolder("run")
    assert "step 20, the best that training gave" in reports.shown_weights(run)
    assert "shipped nothing" in reports.shown_weights(run)
    assert reports.plot_energies(run).axes[1].get_title().startswith("Trained, step 20")
