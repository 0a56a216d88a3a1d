# @package _global_
defaults:
  - override /data: conversations
  - override /encoder: messages
  - override /loss: pearson

task:
  _target_: nearkin.tasks.ircp.IRCPTask
  lr: 1e-4
  warmup: 0.1
  weight_decay: 0.01
  schedule: linear
  lr_floor: 0.0
  head_lr_factor: 20.0
  head_dropout: 0.3
  head_decay: 0.01
  distillation: 1.0
  coordinate_weight: 1.0
  structure_projection: true
  freeze_encoder: false
  use_parent: false

trainer:
  max_epochs: 3
