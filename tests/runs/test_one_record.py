"""A run from Python and a run from the command store one record, so each can go on with the other's."""

from pathlib import Path

import pytest
from test_python_interface import QUICK, Stop, model_bytes

import nearkin as package
from nearkin import RunFolder
from nearkin.losses import SymmetricInfoNCE
from nearkin.runs.record import Record


def stopped_fit(task, data):
    with pytest.raises(KeyboardInterrupt):
        package.fit(task, data, "run", callbacks=[Stop(5)], **QUICK)


@pytest.mark.parametrize("name", ["jisr_align", "execution_stage2"])
def test_the_command_resumes_scores_and_exports_a_run_of_fit(nearkin, build, trained, name):
    stopped_fit(*build(name)[:2])
    ours, commands = (Record.read(RunFolder(folder)) for folder in ("run", trained(name)))
    assert ours.choices["task"] == name and not ours.python_only
    for section in ("task", "loss", "data", "gate", "checkpoint"):
        assert ours.values[section] == commands.values[section]
    outcome = nearkin("train", "resume=run")
    assert outcome.status == 0 and "Resuming from step 6" in outcome.err, outcome.err
    assert model_bytes("run/final") == model_bytes(trained(name) / "final")
    (figures,) = nearkin("evaluate", "run", "run", "--json").rows
    assert figures["dev"]["f1"] == pytest.approx(RunFolder("run").result()["best"])
    assert nearkin("export", "run/checkpoints/best.ckpt", "-o", "again").status == 0
    assert model_bytes("again") == model_bytes("run/final")


def test_fit_resumes_a_run_of_the_command(nearkin, build, quick, trained):
    stop = "+callbacks.stop={_target_:test_python_interface.Stop,step:5}"
    with pytest.raises(KeyboardInterrupt):
        package.train([*quick["execution_stage2"], stop, "output_dir=run"])
    result = package.fit(*build("execution_stage2")[:2], "run", resume=True, **QUICK)
    assert model_bytes(result.final) == model_bytes(trained("execution_stage2") / "final")


class OwnLoss(SymmetricInfoNCE):
    pass


@pytest.mark.parametrize("own", ["loss", "weights"])
def test_the_command_refuses_what_only_python_can_give_again(nearkin, build, own):
    task, data, parts = build("jisr_align")
    if own == "loss":
        task = type(task)(loss=OwnLoss(), **parts)
    else:
        next(weight for weight in task.encoder.parameters() if weight.requires_grad).data += 1
    stopped_fit(task, data)
    stored = Path("run/checkpoints/last.ckpt").read_bytes()
    outcome = nearkin("train", "resume=run")
    assert outcome.status == 2 and "nearkin.fit" in outcome.err, outcome.err
    assert Path("run/checkpoints/last.ckpt").read_bytes() == stored
