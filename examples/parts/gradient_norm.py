"""A callback of your own: it adds the gradient's norm, before clipping, to the run's curves."""

from lightning import Callback
from torch.nn.utils import get_total_norm


class GradientNorm(Callback):
    def on_before_optimizer_step(self, trainer, task, optimizer):
        gradients = [weight.grad for weight in task.parameters() if weight.grad is not None]
        task.log("gradient_norm", get_total_norm(gradients))
