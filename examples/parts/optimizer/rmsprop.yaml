_target_: torch.optim.RMSprop
_partial_: true
alpha: 0.9
