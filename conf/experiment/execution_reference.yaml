# @package _global_
# The published recipe, for either stage. The tasks' views and schedules are the published ones already.
defaults:
  - override /task: execution_stage2
  - override /encoder: graph

recipe:
  tasks: [execution_stage1, execution_stage2]
  benign: {epochs: 10, clip: null}  # Stage 1
  both: {epochs: 3, clip: 1.0}  # Stage 2

gate:
  require: gain

data:
  batch_size: 32
  attack_calls: false
  features: 1

task:
  lr: 1e-4

trainer:
  max_epochs: ${recipe.${data.classes}.epochs}
  gradient_clip_val: ${recipe.${data.classes}.clip}
