# @package _global_
defaults:
  - override /data: labelled_plans
  - override /encoder: plan
  - override /loss: adversarial_info_nce

task:
  _target_: nearkin.tasks.execution_stage2.ExecutionStage2
  lr: null  # 2e-2 for a new intent or obedience encoder, 1e-2 for a trained one, 3e-3 for provenance, 1e-4 for graph
  warmup: 100
  warmup_within_epoch: true
  weight_decay: 1.0e-4
  schedule: cosine
  lr_floor: 0.1
  temperature: null  # 0.04 for those two, and the published 0.07 for the others
  call_weight: null  # 0 for a new obedience encoder, and 10 for any other
  by_domain: false  # select on the mean over the rows' domains
  init_from: null

trainer:
  max_epochs: 8
