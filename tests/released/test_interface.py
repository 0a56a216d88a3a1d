"""The public interface may grow, but nothing in `interface.json` may go."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from stand_ins import TASKS

import nearkin as package
from nearkin.cli.app import app
from nearkin.config.command_line import read_command_line
from nearkin.config.compose import compose_config, flatten

PINNED = Path(__file__).parents[1] / "interface.json"
METHODS = {
    "Aligner": ["load", "align"],
    "Detector": ["load", "score", "calibrate", "save"],
    "SentenceTransformerICP": ["__init__", "load", "save", "encode", "predict_coordinates"],
    "Task": ["__init__", "evaluate", "statistic", "gather", "export", "load_exported"],
    "Evaluation": ["__init__"],
    "StepDataModule": ["__init__", "load", "make_batch"],
}


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


def interface():
    found = {"exports": package.__all__}
    for name, command in commands():
        found[f"nearkin {name}"] = [flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"]
    for task in TASKS:
        keys = flatten(compose_config(read_command_line([f"task={task}"])).values)
        found[f"task={task}"] = [key for key in keys if "._" not in key]
    for owner, methods in METHODS.items():
        for method in methods:
            names = inspect.signature(getattr(getattr(package, owner), method)).parameters
            found[f"{owner}.{method}"] = [f"{place}:{name}" for place, name in enumerate(names) if name[0] != "_"]
    return found


def test_nothing_public_has_gone():
    current = interface()
    gone = {name: set(pinned.split()) - set(current[name]) for name, pinned in json.loads(PINNED.read_text()).items()}
    assert not any(gone.values()), gone


@pytest.mark.parametrize("name", [name for name, _ in commands()])
def test_each_commands_help_has_an_example(nearkin, name):
    outcome = nearkin(*name.split(), "--help")
    assert outcome.status == 0 and f"nearkin {name} " in outcome.out.partition("Example")[2]


def test_help_needs_no_torch_and_a_model_no_training_stack():
    script = (
        "import sys, nearkin.cli.app; assert not {'torch', 'numpy', 'hydra'} & set(sys.modules);"
        "from nearkin import Aligner, Detector, SentenceTransformerICP;"
        "assert not {'lightning', 'hydra'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
