"""The product as a newcomer gets it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_readmes_commands(nearkin, tmp_path):
    shutil.copytree(ROOT / "src/samples", tmp_path / "src/samples")
    blocks = re.findall(r"```sh\n(.+?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    commands = re.findall(r"^nearkin (.+)$", "".join(blocks), re.MULTILINE)
    assert {command.split()[0] for command in commands} >= {"train", "align", "score", "import", "search"}
    for command in commands:
        outcome = nearkin(*shlex.split(command))
        assert outcome.status == 0, f"{command}\n{outcome.err}"


def test_the_wheel_holds_every_file_and_trains_in_another_folder(tmp_path):
    source, litter = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=litter)
    wanted = {
        path.relative_to(source).as_posix().replace("src/", "nearkin/", 1).replace("conf/", "nearkin/conf/", 1)
        for path in source.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted <= set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    script = "import nearkin.cli as cli; assert '/site/' in cli.__file__; cli.main(['train', 'task=execution_stage1'])"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": "site"}, check=True)
