"""Any loss works in any task, through the input that it declares."""

from pathlib import Path

import pytest
import torch
from hydra.utils import instantiate
from lightning import Callback, Trainer
from stand_ins import TASKS
from torch import nn
from torch.nn.functional import cross_entropy, normalize

from nearkin import InputError
from nearkin.defaults import defaults_of
from nearkin.losses import (
    Combined,
    CosineLoss,
    LabelledPairs,
    Pairs,
    SymmetricInfoNCE,
    TripletLoss,
    Triplets,
    apply_loss,
)

LOSSES = sorted(file.stem for file in (Path(__file__).parents[2] / "conf/loss").glob("*.yaml"))
ANCHORS, POSITIVES, NEGATIVES = torch.randn(3, 4, 4, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("task", TASKS)
def test_every_loss_trains_every_task(build, task):
    _, data, _ = build(task)
    for file in LOSSES:
        loss = instantiate(defaults_of(f"loss/{file}"))
        bare, _, parts = build(task)
        watch = EveryWeightLearns()
        quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
        trainer = Trainer(max_steps=2, limit_val_batches=0, callbacks=[watch], **quiet)
        trainer.fit(type(bare)(loss=loss, **parts), datamodule=data)
        assert len(watch.losses) == 2, file


class EveryWeightLearns(Callback):
    """DDP refuses a weight that gets no gradient."""

    def __init__(self):
        self.losses = set()

    def on_train_batch_end(self, trainer, task, outputs, *_):
        self.losses.add(float(outputs["loss"]))

    def on_before_optimizer_step(self, trainer, task, optimizer):
        assert not [name for name, weight in task.named_parameters() if weight.requires_grad and weight.grad is None]


def test_info_nce_with_hard_negatives_is_the_plain_calculation():
    anchors, candidates, own = normalize(ANCHORS), normalize(torch.cat([POSITIVES, NEGATIVES])), torch.arange(4)
    logits = 20 * anchors @ candidates.T
    expected = (cross_entropy(logits, own) + cross_entropy(logits[:, :4].T, own)) / 2
    loss = SymmetricInfoNCE()
    torch.testing.assert_close(apply_loss(loss, Triplets(ANCHORS, POSITIVES, NEGATIVES)), expected)
    torch.testing.assert_close(loss(ANCHORS, POSITIVES, NEGATIVES), expected)


def test_pairs_get_their_negatives_from_half_a_batch_away():
    expected = TripletLoss()(ANCHORS, POSITIVES, POSITIVES[[2, 3, 0, 1]])
    torch.testing.assert_close(apply_loss(TripletLoss(), Pairs(ANCHORS, POSITIVES)), expected)


def test_triplets_become_pairs_labelled_1_and_0():
    near, far = torch.cosine_similarity(ANCHORS, POSITIVES), torch.cosine_similarity(ANCHORS, NEGATIVES)
    expected = ((1 - near).square().mean() + far.square().mean()) / 2
    torch.testing.assert_close(Combined(cosine=CosineLoss())(ANCHORS, POSITIVES, NEGATIVES), expected)


def test_a_label_matrix_leaves_out_related_pairs_and_balances_the_rest():
    related = torch.eye(4, dtype=torch.bool)
    related[0, 1] = True
    matrix = Triplets(ANCHORS, POSITIVES, NEGATIVES, related=related).as_input("label_matrix")
    assert matrix.cosines.shape == (4, 8) and matrix.weights[0, 1] == 0
    assert [float(matrix.weights[matrix.labels == label].sum()) for label in (0, 1)] == pytest.approx([1, 1])


def test_a_loss_that_declares_nothing_is_told_what_to_declare():
    with pytest.raises(InputError, match=r"MSELoss\.takes is None\. Set it to one of: pairs"):
        apply_loss(nn.MSELoss(), Pairs(ANCHORS, POSITIVES))


def test_a_loss_that_cannot_fit_says_so():
    with pytest.raises(InputError, match="takes triplets"):
        apply_loss(TripletLoss(), LabelledPairs(torch.ones(2), torch.ones(2)))
    misspelt = TripletLoss()
    misspelt.takes = "triples"
    with pytest.raises(InputError, match="pairs, triplets"):
        apply_loss(misspelt, Pairs(ANCHORS, POSITIVES))
