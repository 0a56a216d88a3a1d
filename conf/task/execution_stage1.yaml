# @package _global_
defaults:
  - override /data: benign_plans
  - override /encoder: plan
  - override /loss: vicreg

task:
  _target_: nearkin.tasks.execution_stage1.ExecutionStage1
  lr: null  # 3e-3 for the provenance encoder, 1e-4 for the graph encoder
  warmup: 0
  weight_decay: 0.01
  schedule: constant
  lr_floor: 0.0
  init_from: null

trainer:
  max_epochs: 10
