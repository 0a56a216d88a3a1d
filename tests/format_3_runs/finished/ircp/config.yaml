seed: 0
output_dir: stopped/ircp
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
  significance: null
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
  database: {stored}/chats.db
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
  z_encoder: bert
  losses:
  - _target_
  - pearson
encoder:
  _target_: nearkin.encoders.text.TextEncoder
  name: {stored}/bert
  layer: null
  tags: null
  prompts: null
  max_length: 32
  own_head: true
  own_prompt: true
  freeze_token_table: null
  dropout: null
  token_budget: null
  recompute: false
  compact: true
  lora:
    rank: null
    alpha: null
    dropout: 0.0
    target_modules: null
loss:
  _target_: nearkin.losses.combined.Combined
  pearson:
    _target_: nearkin.losses.pearson.PearsonLoss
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
  max_epochs: 3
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
  context_weight: 0.0
  structure_projection: true
  freeze_encoder: false
  use_parent: false
