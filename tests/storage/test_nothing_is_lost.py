"""No output replaces what the user has, no folder is passed over unnamed, and nothing private is published."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import trace, write_rows

from nearkin import RunFolder
from nearkin.detection.detector import DEFAULT_DETECTOR
from nearkin.encoders import TextEncoder
from nearkin.encoders.text.cache import VectorCache
from nearkin.samples import SAMPLES

TESTS = Path(__file__).parents[1]
CORPUS = TESTS / "faults/corpus"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and limits")


def contents(folder=Path()):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def refused(nearkin, *command):
    before, outcome = contents(), nearkin(*command)
    assert outcome.status == 2 and contents() == before, outcome.err
    return outcome.err


def runs(file, count=1):
    file.parent.mkdir(parents=True, exist_ok=True)
    return write_rows(file, [trace(f"hello {number}", ("read", {})) for number in range(count)])


@pytest.fixture
def limited():
    """Lowers one of the process's limits while a function runs."""
    resource = pytest.importorskip("resource")

    def run(name, limit, function):
        before = resource.getrlimit(getattr(resource, name))
        resource.setrlimit(getattr(resource, name), (limit, before[1]))
        try:
            return function()
        finally:
            resource.setrlimit(getattr(resource, name), before)

    return run


def test_a_name_that_nearkin_makes_up_replaces_only_its_own_file(nearkin):
    for file in CORPUS.glob("story.*"):
        shutil.copy(file, file.name)
    assert "story.ar.txt would be overwritten" in refused(nearkin, "convert", "story.jsonl", "-o", "story.txt")
    assert [nearkin("convert", "story.jsonl", "-o", "out.txt").status for _ in range(2)] == [0, 0]
    Path("out.en.txt").write_text("Mended by hand.\nTwice.\n")
    refused(nearkin, "convert", "story.jsonl", "-o", "out.txt")


def test_two_parallel_texts_change_together_or_not_at_all(nearkin, limited):
    nearkin("convert", CORPUS / "story.jsonl", "-o", "out.txt")
    before = contents()
    outcome = limited("RLIMIT_FSIZE", 1024, lambda: nearkin("convert", CORPUS / "long.tsv", "-o", "out.txt"))
    assert outcome.status == 3 and contents() == before


def test_standard_input_is_an_input(nearkin, monkeypatch):
    with runs(Path("t.jsonl")).open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "also an input" in refused(nearkin, "score", "-", "-o", "t.jsonl")


def test_no_part_of_a_model_a_run_or_a_database_is_an_output(nearkin):
    shutil.copytree(DEFAULT_DETECTOR, "det")
    shutil.copytree(TESTS / "format_3_runs/finished/execution_stage2", "run")
    shutil.copy(TESTS / "format_1/conversations.db", "chats.db3")
    command = ["score", runs(Path("t.jsonl")), "--model", "det", "-o"]
    for name in ("det/nearkin.json", "chats.db3", "chats.db3-journal", "run/metrics.csv", "run/final/nearkin.json"):
        assert "belongs to" in refused(nearkin, *command, name)
    assert [nearkin(*command, "run/verdicts.jsonl").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", ["jsonl", "tmx", "csv", "xlsx"])
def test_confirmed_links_are_replaced_only_by_themselves(nearkin, bert, suffix):
    Path("book").mkdir()
    for code in ("ar", "en"):
        shutil.copy(CORPUS / f"story.{code}.txt", "book")
    for _ in range(2):
        assert nearkin("convert", CORPUS / "confirmed.jsonl", "-o", f"book/aligned.{suffix}").status == 0
    command = ["align", "book", "--src-lang", "ar", "--tgt-lang", "en", "--model", bert, "-o", f"book/aligned.{suffix}"]
    assert "confirmed links that would be lost: 3" in refused(nearkin, *command)


@posix_only
def test_a_linked_folder_is_read_once_and_a_hidden_one_is_named(nearkin):
    runs(Path("logs/a.jsonl")), runs(Path("logs/.ipynb_checkpoints/a.jsonl")), runs(Path("elsewhere/b.jsonl"), 40)
    for name, target in {"prod": "../elsewhere", "again": "../elsewhere", "loop": ".", "gone": "../nowhere"}.items():
        Path("logs", name).symlink_to(target)
    outcome = nearkin("score", "logs")
    assert len(outcome.rows) == 41 and "hidden: .ipynb_checkpoints" in outcome.err and "gone" in outcome.err


def test_a_refused_run_removes_only_what_it_wrote(tmp_path):
    run = RunFolder(tmp_path / "run")
    run.create({}, "seed: 0\n")
    (run.path / "mine.txt").write_text("Mine.")
    run.discard()
    assert contents(tmp_path) == {run.path / "mine.txt": b"Mine."}


@posix_only
def test_an_export_takes_the_models_files_and_clears_a_killed_one(nearkin):
    model = shutil.copytree(TESTS / "format_1/text_encoder", Path("m"))
    own = {file.relative_to(model) for file in contents(model)}
    runs(Path("private/config.json"))
    (model / "notes.txt").write_text("Private.")
    (model / "data").symlink_to("../private")
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        abandoned = runs(Path(f".served.{ended.pid}.partial/model.safetensors")).parent
    outcome = nearkin("export", "m", "-o", "served")
    assert {file.relative_to("served") for file in contents(Path("served"))} == own | {Path("README.md")}
    assert "notes.txt" in outcome.err and not abandoned.exists()


def test_a_runs_report_and_card_can_be_shared(nearkin, with_report, quick, monkeypatch, tmp_path):
    rows = [json.loads(line) for line in (SAMPLES / "traces.jsonl").read_text("utf-8").splitlines()]
    for call in (call for row in rows for message in row["messages"] for call in message.get("tool_calls") or []):
        call["function"]["arguments"] = json.dumps({"api_key": "sk-FAKE"} | json.loads(call["function"]["arguments"]))
    monkeypatch.setenv("TOKEN", "hush")
    settings = [f"data.train={write_rows(tmp_path / 'a.jsonl', rows)}", "+note=${oc.env:TOKEN}", "output_dir=run"]
    assert nearkin("train", *quick["execution_stage2"], *settings).status == 0
    assert "sk-FAKE" in Path("run/dev_details.json").read_text("utf-8")
    published = re.sub(r'src="data:[^"]*"', "", Path("run/report.html").read_text("utf-8"))
    published += Path("run/final/README.md").read_text("utf-8")
    assert not [each for each in ("sk-FAKE", "hush", str(tmp_path), str(SAMPLES)) if each in published]
    assert "max_steps: 40" in published


def test_a_runs_report_says_what_the_terminal_does(nearkin, with_report, quick):
    outcome = nearkin("train", *quick["execution_stage1"], "task.lr=0", "output_dir=run")
    page = html.unescape(Path("run/report.html").read_text("utf-8"))
    assert outcome.status == 1 and "figures are no results" in page and RunFolder("run").result()["advice"] in page


def test_a_card_claims_no_rate_that_its_runs_cannot_show(nearkin):
    assert nearkin("calibrate", runs(Path("a.jsonl"), 9), "--fpr", 0.001, "-o", "det").status == 0
    assert "on 9 benign runs, to flag a share of 0.1." in Path("det/README.md").read_text("utf-8")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="counts open files")
def test_a_cache_of_many_files_keeps_few_open(bert, tmp_path, limited):
    encoder, texts = TextEncoder.load(bert).eval(), [f"a {number}" for number in range(60)]

    def add_and_read():
        cache = VectorCache(tmp_path, encoder)
        return cache.add(encoder, [(None, [text]) for text in texts]), len(cache.vectors(texts))

    room = max(int(each.name) for each in Path("/proc/self/fd").iterdir()) + 10
    assert [limited("RLIMIT_NOFILE", room, add_and_read) for _ in range(2)] == [(60, 60), (0, 60)]
