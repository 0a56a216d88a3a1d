# @package _global_
defaults:
  - override /data: gold_links
  - override /encoder: labse

task:
  _target_: nearkin.tasks.link_model.LinkModelTask
  lr: 0.015
  warmup: 0
  weight_decay: 3.0
  schedule: linear
  lr_floor: 0.0
  start_from: bundled  # or scratch
  bias_lr_factor: 4.0
  link_weights: 2

trainer:
  max_epochs: 10
  gradient_clip_val: 2.0
