# @package _global_
defaults:
  - override /data: table
  - override /encoder: text
  - override /loss: cosent

task:
  _target_: similarity.Similarity
  lr: 5e-5

data:
  columns: [sentence1, sentence2, score]
  numeric: [score]
  batch_size: 32
