seed: 0
output_dir: stopped/execution_stage1
resume: null
data_sets: null
matryoshka:
  sizes: null
distil:
  teacher: null
  share: 0.5
  match: auto
  language: null
  prompts: null
  max_length: null
gate:
  require: gain
  significance: 0.01
checkpoint:
  every_n_steps: null
  every_n_epochs: null
data:
  train: {stored}/traces.jsonl
  dev: null
  test: null
  batch_size: 8
  limit: null
  num_workers: 0
  encoding: utf-8-sig
  split_seed: 0
  _target_: nearkin.datamodules.plans.PlanDataModule
  classes: benign
  attack_calls: false
  features: 1
  view:
    volume_spread: 0.1
    volume_chance: 1.0
    drop_argument_chance: 0.0
    shuffle_without_edges: true
encoder:
  _target_: nearkin.detection.model.new_encoder
  _partial_: true
  kind: null
  width: 8
  size: 16
  dropout: null
loss:
  _target_: nearkin.losses.vicreg.VICReg
  invariance: 25.0
  variance: 25.0
  covariance: 1.0
  epsilon: 0.0001
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  eps: 1.0e-06
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  max_epochs: 10
  max_steps: 24
  max_time: null
  val_check_interval: 6
  log_every_n_steps: null
  accumulate_grad_batches: 1
  gradient_clip_val: 1.0
  deterministic: null
  enable_progress_bar: false
logger: {}
callbacks:
  selection:
    _target_: nearkin.training.callbacks.Selection
task:
  _target_: nearkin.tasks.execution_stage1.ExecutionStage1
  lr: 0.02
  warmup: 0
  weight_decay: 0.01
  schedule: constant
  lr_floor: 0.0
  init_from: null
