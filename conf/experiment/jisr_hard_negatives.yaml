# @package _global_
# The recipe's second run. Name the first run's final/ with encoder.name: it mines the negatives and is the warm start.
defaults:
  - override /task: jisr_align

recipe:
  tasks: [jisr_align]

data:
  hard_negatives: true

encoder:
  name: ???
  layer: null

task:
  lr: 5e-5

trainer:
  max_epochs: 1
