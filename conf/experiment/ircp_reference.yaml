# @package _global_
# The published IRCP recipe.
defaults:
  - override /task: ircp
  - override /loss: cosine

recipe:
  tasks: [ircp]

gate:
  require: gain

data:
  batch_size: 16

encoder:
  max_length: 256
  freeze_token_table: false

task:
  lr: 2e-5
  warmup: 100
  schedule: linear
  distillation: 0.0
  coordinate_weight: 0.0
  structure_projection: false

checkpoint:
  every_n_steps: 500

trainer:
  max_epochs: 5
  val_check_interval: 500
