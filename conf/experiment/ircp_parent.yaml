# @package _global_
# Heads that also see the parent message, over the frozen encoder. The parent gives away part of the label.
defaults:
  - override /task: ircp

recipe:
  tasks: [ircp]

task:
  use_parent: true
  freeze_encoder: true
  distillation: 0.0
  head_dropout: 0.6

data:
  batch_size: 64

trainer:
  max_epochs: 20
