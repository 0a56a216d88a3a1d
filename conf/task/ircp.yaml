# @package _global_
defaults:
  - override /data: conversations
  - override /encoder: messages
  - override /loss: pearson

task:
  _target_: nearkin.tasks.ircp.IRCPTask
  lr: 1.0e-4
  warmup: 0.1
  weight_decay: 0.01
  schedule: linear
  lr_floor: 0.0
  head_lr_factor: 60.0
  head_dropout: 0.3
  head_decay: 2.0
  distillation: 0.7
  coordinate_weight: 1.0
  context_weight: 0.0
  structure_projection: true
  freeze_encoder: false
  use_parent: false

data:
  batch_size: 32

trainer:
  max_epochs: 3
