"""Help comes at once, and shows how each command is used."""

import subprocess
import sys

import pytest
import typer

from nearkin.cli.app import app


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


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
