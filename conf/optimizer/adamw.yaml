# The task gives lr, weight_decay and betas, as far as the optimizer takes them.
_target_: torch.optim.AdamW
_partial_: true
# Some gradients are zero but for rounding, such as an attention key's bias. 1e-8 would amplify that.
eps: 1.0e-6
