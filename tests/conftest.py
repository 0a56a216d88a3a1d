import gc
import json
import os
import shutil
import signal
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import stand_ins
import torch
from hypothesis import settings

from nearkin import datamodules, tasks
from nearkin.cli import main
from nearkin.encoders import TextEncoder
from nearkin.encoders.text import load_encoder
from nearkin.samples import SAMPLES

pytest_plugins = ["shortcuts"]
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
# Two test workers share the machine.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
gc.set_threshold(50_000)  # composing a config makes many objects that live briefly


def pytest_addoption(parser):
    parser.addoption(
        "--accelerator", choices=["real", "pretend"], help="run tests/accelerator, on the GPU or on a pretend one"
    )


def pytest_configure(config):
    accelerator = config.getoption("--accelerator")
    if accelerator == "pretend":
        import pretend_accelerator

        pretend_accelerator.install()
    elif accelerator is None:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the other tests expect a CPU's exact results
    elif torch.accelerator.current_accelerator(check_available=True) is None:
        raise pytest.UsageError("torch finds no GPU here. `make test` runs the same checks on a pretend one.")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "accelerator" and not config.getoption("--accelerator") else None


@pytest.fixture(scope="session", autouse=True)
def own_dataset_cache(tmp_path_factory):
    import datasets

    datasets.config.HF_DATASETS_CACHE = tmp_path_factory.mktemp("datasets")
    os.environ["HF_DATASETS_CACHE"] = str(datasets.config.HF_DATASETS_CACHE)


@pytest.fixture(autouse=True)
def own_record_of_written_files(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("nearkin.storage.parts.cache_folder", lambda: tmp_path_factory.getbasetemp() / "cache")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


def call_main(*arguments):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    path = list(sys.path)
    try:
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
    finally:
        sys.path[:] = path
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return stop.value.code


@pytest.fixture
def nearkin(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = call_main(*arguments)
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return stand_ins.make_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def jisr():
    return load_encoder("jisr").for_inference()


@pytest.fixture
def jisr_loaded_once(jisr, sample_background, monkeypatch):
    monkeypatch.setattr("nearkin.alignment.pair_features.Background.of_sample", sample_background)
    for place in (
        "nearkin.alignment.aligner",
        "nearkin.corpus.filtering",
        "nearkin.corpus.mining",
        "nearkin.encoders.text",
    ):
        monkeypatch.setattr(f"{place}.load_encoder", lambda name: jisr if name == "jisr" else load_encoder(name))


@pytest.fixture(scope="module")
def browser():
    """The machine's Chromium or Chrome, or else the one that `playwright install` fetched."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    offline = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as whom Chromium starts only without its sandbox
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=offline, chromium_sandbox=not is_root)


@pytest.fixture(scope="session")
def marian(tmp_path_factory):
    return stand_ins.make_marian(tmp_path_factory.mktemp("marian"))


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """The folder of a tiny model of one of `stand_ins.FAMILIES`."""
    return cache(lambda family: stand_ins.make_backbone(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="session")
def pairs_file(tmp_path_factory):
    rows = [{"ar": source, "en": target} for source, target in stand_ins.toy_pairs(600)]
    return stand_ins.write_rows(tmp_path_factory.mktemp("pairs") / "pairs.jsonl", rows)


@pytest.fixture(scope="session")
def database(tmp_path_factory, bert):
    path = tmp_path_factory.mktemp("database") / "conversations.db"
    assert call_main("import", SAMPLES / "conversations.jsonl", "--database", path, "--model", bert) == 0
    return path


@pytest.fixture(scope="session")
def quick(bert, pairs_file, database):
    """For each task, the settings of a run that takes a second or two, and ships."""
    text = [f"encoder.name={bert}", "encoder.layer=null", "encoder.max_length=48"]
    tasks = {
        "jisr_align": [*text, f"data.train={pairs_file}", "task.lr=5e-3", "data.batch_size=32"],
        "execution_stage1": [],
        "execution_stage2": ["task.lr=1e-2"],
        # The stand-in knows no words, so it beats chance only if its token table learns too.
        "ircp": [
            *text,
            f"data.database={database}",
            "data.batch_size=32",
            "task.lr=1e-3",
            "encoder.freeze_token_table=false",
        ],
    }
    common = ["trainer.max_steps=40", "trainer.val_check_interval=20", "trainer.precision=32-true"]
    return {task: [f"task={task}", *common, *settings] for task, settings in tasks.items()}


@pytest.fixture(scope="session")
def similarity(bert, tmp_path_factory):
    """The settings of a quick run of a user's own task, which ships."""
    rows = stand_ins.write_rows(tmp_path_factory.mktemp("scored") / "scored.jsonl", stand_ins.scored_pairs(600))
    settings = ["task=similarity", f"data.train={rows}", f"encoder.name={bert}", "encoder.max_length=32"]
    settings += ["encoder.freeze_token_table=false", "task.lr=5e-3", "trainer.precision=32-true"]
    example = Path(__file__).parents[1] / "examples/similarity"
    return [*settings, "trainer.max_steps=40", "trainer.val_check_interval=40", f"--config-dir={example}"]


@pytest.fixture(scope="session")
def build(bert, pairs_file, database):
    """Builds in Python a task and its datamodule, as `quick` does by overrides, and what loading the task needs."""

    def built(name):
        torch.manual_seed(0)
        if name == "execution_stage1":
            return tasks.ExecutionStage1(), datamodules.PlanDataModule(classes="benign"), {}
        if name == "execution_stage2":
            return tasks.ExecutionStage2(lr=1e-2), datamodules.PlanDataModule(), {}
        encoder, again = (TextEncoder(bert, max_length=48, freeze_token_table=name != "ircp") for _ in range(2))
        if name == "jisr_align":
            task, data = (
                tasks.JisrTask(encoder=encoder, lr=5e-3),
                datamodules.ParallelDataModule(pairs_file, batch_size=32),
            )
        elif name == "link_model":
            task, data = tasks.LinkModelTask(encoder, "scratch"), datamodules.GoldLinkDataModule(pairs_file, limit=24)
        else:
            torch.manual_seed(0)
            task, data = tasks.IRCPTask(encoder, lr=1e-3), datamodules.ConversationDataModule(database=database)
        return task, data, {"encoder": again}

    return built


@pytest.fixture(scope="session")
def trained(quick, tmp_path_factory):
    """The finished quick run of a task, made once."""
    root = tmp_path_factory.mktemp("trained")

    def run_of(task):
        if not (root / task).exists():
            assert call_main("train", *quick[task], f"output_dir={root / task}") == 0
        return root / task

    return run_of


def pytest_collection_modifyitems(items):
    """The longest test goes first, or one worker would still run it long after the other has finished."""
    items.sort(key=lambda item: item.name != "test_every_task_and_command_on_the_pretend_accelerator")
