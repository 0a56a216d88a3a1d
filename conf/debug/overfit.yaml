# @package _global_
# One batch, again and again. If the loss does not fall, the model cannot learn. It never ships.
trainer:
  overfit_batches: 1
  max_epochs: 50
