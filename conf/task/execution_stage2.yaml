# @package _global_
defaults:
  - override /data: labelled_plans
  - override /encoder: plan
  - override /loss: adversarial_info_nce

task:
  _target_: nearkin.tasks.execution_stage2.ExecutionStage2
  lr: null  # 3e-3 for the provenance encoder, 1e-4 for the graph encoder
  warmup: 100
  warmup_within_epoch: true
  weight_decay: 1.0e-4
  schedule: cosine
  lr_floor: 0.1
  temperature: 0.07
  call_weight: 10.0
  init_from: null

trainer:
  max_epochs: 8
