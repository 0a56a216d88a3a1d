seed: 0
output_dir: stopped/ircp
resume: null
gate:
  require: gain
  significance: 0.01
checkpoint:
  every_n_steps: null
  every_n_epochs: null
data:
  train: null
  dev: null
  test: null
  batch_size: 16
  limit: null
  num_workers: 0
  encoding: utf-8-sig
  split_seed: 0
  _target_: nearkin.datamodules.conversations.ConversationDataModule
  database: {stored}/conversations.db
  query: null
  triplets: null
  dev_share: 0.1
  test_share: 0.1
  weights:
  - 0.4
  - 0.2
  - 0.2
  - 0.2
  sample_rate: 1.0
  negative_ratio: 0.3
  max_pairs: 200
  similar_quantile: 0.5
  z_encoder: {stored}/bert
  losses:
  - _target_
  - cosine
  - triplet
encoder:
  _target_: nearkin.encoders.text.TextEncoder
  name: {stored}/bert
  layer: null
  tags: null
  max_length: 32
  own_head: true
  own_prompt: true
  freeze_token_table: null
  dropout: null
  token_budget: null
  recompute: false
loss:
  _target_: nearkin.losses.combined.Combined
  cosine:
    _target_: nearkin.losses.cosine.CosineLoss
  triplet:
    _target_: nearkin.losses.triplet.TripletLoss
    margin: 0.2
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  max_epochs: 3
  max_steps: 24
  max_time: null
  val_check_interval: 6
  log_every_n_steps: null
  accumulate_grad_batches: 1
  gradient_clip_val: 1.0
  deterministic: null
  enable_progress_bar: true
logger: {}
task:
  _target_: nearkin.tasks.ircp.IRCPTask
  lr: 0.001
  warmup: 0.1
  weight_decay: 0.01
  schedule: linear
  lr_floor: 0.0
  head_lr_factor: 60.0
  head_dropout: 0.3
  head_decay: 2.0
  distillation: 0.7
  coordinate_weight: 1.0
  structure_projection: true
  freeze_encoder: false
  use_parent: false
