# @package _global_
defaults:
  - override /data: parallel
  - override /encoder: multilingual
  - override /loss: info_nce

recipe:
  layer: 8  # of the default encoder

task:
  _target_: nearkin.tasks.jisr.JisrTask
  lr: 1.0e-4
  warmup: 0.05
  weight_decay: 0.01
  schedule: cosine
  lr_floor: 0.0
  betas: [0.9, 0.98]
  temperature: 0.05
  learn_temperature: true
  center: batch
  aligner: tokens
  token_weight: 1.0
  token_temperature: null  # task.temperature
  token_center: null  # task.center
  link_weights: 2

trainer:
  max_epochs: 2
