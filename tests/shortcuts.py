"""Work that hundreds of tests would repeat is done once. A process that a test starts takes no such shortcut."""

import gc
import pickle
import sys
from functools import cache
from pathlib import Path

import pytest
from hydra._internal.core_plugins.importlib_resources_config_source import ImportlibResourcesConfigSource
from hydra.core.plugins import Plugins
from transformers import AutoProcessor

from nearkin.alignment.pair_features import Background
from nearkin.detection.reading import read_plans
from nearkin.reports.run_report import write_run_report
from nearkin.reports.sweep import write_sweep_report
from nearkin.samples import SAMPLES


@pytest.fixture(scope="session", autouse=True)
def without_reports():
    """Drawing a run's plots takes longer than training a stand-in does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nearkin.runs.concluding.write_run_report", lambda *arguments: None)
        patch.setattr("nearkin.studies.summary.write_sweep_report", lambda *arguments: None)
        yield


@pytest.fixture
def with_report(monkeypatch):
    monkeypatch.setattr("nearkin.runs.concluding.write_run_report", write_run_report)
    monkeypatch.setattr("nearkin.studies.summary.write_sweep_report", write_sweep_report)


@pytest.fixture(scope="session", autouse=True)
def sample_traces_read_once():
    read_once = cache(lambda files, *more, **named: list(read_plans(files, *more, **named)))

    def read(files, *more, **named):
        return (
            read_once(tuple(files), *more, **named) if files[0].parent == SAMPLES else read_plans(files, *more, **named)
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nearkin.datamodules.plans.read_plans", read)
        yield


@pytest.fixture(autouse=True)
def earlier_objects_frozen():
    """Every run collects garbage, which would otherwise go through all objects of the libraries each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def bundled_configs_parsed_once():
    """Hydra changes what it has loaded, so each call gets a copy."""
    Plugins.instance()  # which imports the sources anew
    source = sys.modules[ImportlibResourcesConfigSource.__module__].ImportlibResourcesConfigSource
    load, parsed = source.load_config, {}

    def load_config(self, config_path):
        if (key := (self.provider, self.path, config_path)) not in parsed:
            parsed[key] = pickle.dumps(load(self, config_path))
        return pickle.loads(parsed[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "load_config", load_config)
        yield


@pytest.fixture(scope="session", autouse=True)
def downloaded_tokenizers_built_once():
    """A multilingual vocabulary takes two seconds."""
    build, built = AutoProcessor.from_pretrained, {}

    def from_pretrained(name, **options):
        if Path(name).exists() and "models--" not in str(name):
            return build(name, **options)
        if (key := (str(name), repr(options))) not in built:
            built[key] = build(name, **options)
        return built[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AutoProcessor, "from_pretrained", from_pretrained)
        yield


@pytest.fixture(scope="session")
def sample_background():
    return cache(Background.of_sample)
