# @package _global_
# The recipe of the bundled jisr-v1. It is the default, with LaBSE as a teacher and low-rank adapters.
defaults:
  - override /task: jisr_align

recipe:
  tasks: [jisr_align]

encoder:
  lora:
    rank: 64
    alpha: 32

distil:
  teacher: LaBSE

task:
  lr: 1.0e-3
