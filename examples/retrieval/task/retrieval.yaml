# @package _global_
defaults:
  - override /data: table
  - override /encoder: text
  - override /loss: info_nce

task:
  _target_: retrieval.Retrieval
  lr: 5e-5
  warmup: 0.1
  weight_decay: 0.01

data:
  columns: [question, passage]
  batch_size: 32
