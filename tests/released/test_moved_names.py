"""The names that the first release's configs, notebooks and example used still resolve."""

from importlib import import_module

import pytest
from hydra.utils import get_object

from nearkin.aliases import MOVED

TARGETS = """
    datamodules.conversations.ConversationDataModule datamodules.parallel.ParallelDataModule
    datamodules.plans.PlanDataModule datamodules.table.TableDataModule encoders.text.TextEncoder plans.model.new_encoder
    losses.adversarial_info_nce.AdversarialInfoNCE losses.combined.Combined losses.contrastive.ContrastiveLoss
    losses.cosine.CosineLoss losses.info_nce.SymmetricInfoNCE losses.pearson.PearsonLoss losses.triplet.TripletLoss
    losses.vicreg.VICReg tasks.execution_stage1.ExecutionStage1 tasks.execution_stage2.ExecutionStage2
    tasks.ircp.IRCPTask tasks.jisr.JisrTask
"""
IN_NOTEBOOKS = """
    reports.energy.plot_gap reports.energy.plot_energies reports.energy.plot_roc reports.energy.plot_map
    reports.energy.worst_misses reports.page.png reports.page.panels reports.sweep.plot_sweep reports.sweep.ranked_jobs
    storage.run_folder.RunFolder storage.sweep_folder.SweepFolder
"""


@pytest.mark.parametrize("name", [*TARGETS.split(), *IN_NOTEBOOKS.split()])
def test_a_released_name_resolves(name):
    assert get_object(f"nearkin.{name}").__name__ == name.rpartition(".")[2]


def test_an_old_module_gives_the_objects_of_its_new_homes():
    for old, homes in MOVED.items():
        for home in (import_module(f"nearkin.{name}") for name in homes.split()):
            own = {name: each for name, each in vars(home).items() if getattr(each, "__module__", "") == home.__name__}
            assert own or old == "plans"
            assert all(getattr(import_module(f"nearkin.{old}"), name) is each for name, each in own.items())


def test_a_name_that_never_was_is_still_an_import_error():
    with pytest.raises(ImportError):
        from nearkin.plans.model import Missing  # noqa: F401


def test_a_config_that_names_a_moved_class_trains(nearkin, quick, without_report):
    assert nearkin("train", *quick["execution_stage1"], "encoder._target_=nearkin.plans.model.new_encoder").status == 0
