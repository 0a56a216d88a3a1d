"""The product as a newcomer gets it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import torch
from stand_ins import make_bert, toy_pairs

ROOT = Path(__file__).parents[1]
# benchmarks/documented_commands.py runs them at their full length.
SHORTER = (
    "encoder.layer=1",
    "data.batch_size=16",
    "trainer.max_steps=12",
    "trainer.val_check_interval=12",
    "gate.require=gain",
)


def test_the_readmes_commands(nearkin, tmp_path):
    shutil.copytree(ROOT / "src/samples", tmp_path / "src/samples")
    blocks = re.findall(r"```sh\n(.+?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    commands = re.findall(r"^nearkin (.+)$", "".join(blocks), re.MULTILINE)
    assert {command.split()[0] for command in commands} >= {"train", "align", "score", "import", "search"}
    for command in commands:
        outcome = nearkin(*shlex.split(command), *(SHORTER if re.match("train task=(jisr|ircp)", command) else ()))
        assert outcome.status == 0, f"{command}\n{outcome.err}"


def test_the_python_page_runs_as_it_is_written(tmp_path, monkeypatch):
    """With a stand-in for the encoder, which a folder of its name supplies."""
    monkeypatch.chdir(tmp_path)
    make_bert(tmp_path / "paraphrase-multilingual-MiniLM-L12-v2", layers=8)
    Path("pairs.tsv").write_text("ar\ten\n" + "".join(f"{ar}\t{en}\n" for ar, en in toy_pairs(300)), encoding="utf-8")
    blocks = re.findall(r"```python\n(.+?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec("".join(blocks).replace('"output_dir=runs/b"', '"output_dir=runs/b", "data.train=pairs.tsv"'), names)
    assert names["result"].run.path == Path("runs/b") and Path("runs/a/result.json").exists()
    stored = torch.load(names["result"].run.best_checkpoint)["state_dict"]
    torch.testing.assert_close({name: names["task"].state_dict()[name] for name in stored}, stored)


def test_the_docs_link_to_files_and_headings_that_exist():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)$", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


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
