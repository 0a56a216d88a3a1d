"""The pretend accelerator does raise on each fault that it is there to find."""

import pytest
import torch
from pretend_accelerator import NAME, DeviceFault, counts
from torch.utils.checkpoint import checkpoint
from transformers import AutoModel


@pytest.fixture(autouse=True)
def only_when_pretending(request):
    if request.config.getoption("--accelerator") != "pretend":
        pytest.skip("a real device has rules of its own")


def attend_with_a_shifted_mask():
    states = torch.ones(1, 1, 8, 8, device=NAME)
    mask = torch.zeros(9, device=NAME)[1:].view(1, 1, 1, 8)
    torch.nn.functional.scaled_dot_product_attention(states, states, states, mask)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: torch.ones(2, device=NAME) + torch.ones(2), "two devices"),
        (lambda: torch.ones(2, device=NAME).double(), "float64"),
        (lambda: torch.ones(2).to(NAME, non_blocking=True).cpu(), "freed"),
        (attend_with_a_shifted_mask, "aligned"),
    ],
)
def test_a_fault_raises(fault, message):
    with pytest.raises(DeviceFault, match=message):
        fault()


def test_a_model_that_asks_for_hub_kernels_raises(bert):
    with pytest.raises(DeviceFault, match="Hub"):
        AutoModel.from_pretrained(bert).to(NAME).train()


def test_torchs_own_checkpoint_draws_other_dropout():
    ones = torch.ones(100, device=NAME, requires_grad=True)
    kept = checkpoint(torch.nn.functional.dropout, ones, use_reentrant=False)
    kept.sum().backward()
    assert not torch.equal(ones.grad.cpu(), kept.detach().cpu())


@pytest.mark.parametrize(
    ("wait", "kind"),
    [
        (lambda values: values.sum().item(), "reads"),
        (lambda values: values.cpu(), "reads"),
        (lambda values: values[values > 0], "reads"),
        (lambda values: values.nonzero(), "reads"),
        (lambda values: torch.ones(2).to(NAME), "blocking copies"),
        (lambda values: torch.tensor(1.0, device=NAME), "blocking copies"),
        (lambda values: values[torch.tensor([0])], "blocking copies"),
    ],
)
def test_each_wait_is_counted(wait, kind):
    values = torch.ones(2, device=NAME)
    counts.clear()
    wait(values * 2)
    assert +counts == {kind: 1}
