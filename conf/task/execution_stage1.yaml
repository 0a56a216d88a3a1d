# @package _global_
defaults:
  - override /data: benign_plans
  - override /encoder: plan
  - override /loss: vicreg

task:
  _target_: nearkin.tasks.execution_stage1.ExecutionStage1
  lr: null  # 1e-2 for intent and obedience, 3e-3 for provenance, 1e-4 for graph
  warmup: 0
  weight_decay: 0.01
  schedule: constant
  lr_floor: 0.0
  init_from: null

trainer:
  max_epochs: 10
