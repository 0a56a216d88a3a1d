# @package _global_
# Epochs of a twentieth of the batches. It never ships.
trainer:
  limit_train_batches: 0.05
