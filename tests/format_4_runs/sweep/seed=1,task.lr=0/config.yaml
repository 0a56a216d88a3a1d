seed: 1
output_dir: {stored}/sweep/seed=1,task.lr=0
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
  require: evidence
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
  classes: both
  attack_calls: true
  features: 2
  view:
    volume_spread: 0.2
    volume_chance: 0.3
    drop_argument_chance: 0.2
    shuffle_without_edges: false
encoder:
  _target_: nearkin.detection.model.new_encoder
  _partial_: true
  kind: null
  width: 8
  size: 4
  dropout: null
loss:
  _target_: nearkin.losses.adversarial_info_nce.AdversarialInfoNCE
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
  max_epochs: 8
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
  _target_: nearkin.tasks.execution_stage2.ExecutionStage2
  lr: 0
  warmup: 100
  warmup_within_epoch: true
  weight_decay: 0.0001
  schedule: cosine
  lr_floor: 0.1
  temperature: null
  call_weight: null
  by_domain: false
  init_from: null
