seed: 0
output_dir: stopped/link_model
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
  train: {stored}/pairs.jsonl
  dev: {stored}/pairs.jsonl
  test: null
  batch_size: 8
  limit: 16
  num_workers: 0
  encoding: utf-8-sig
  split_seed: 0
  _target_: nearkin.datamodules.gold_links.GoldLinkDataModule
  weights: null
  languages:
  - ar
  - en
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
  gradient_clip_val: 2.0
  deterministic: null
  enable_progress_bar: false
logger: {}
callbacks:
  selection:
    _target_: nearkin.training.callbacks.Selection
task:
  _target_: nearkin.tasks.link_model.LinkModelTask
  lr: 0.015
  warmup: 0
  weight_decay: 3.0
  schedule: linear
  lr_floor: 0.0
  start_from: scratch
  bias_lr_factor: 4.0
  link_weights: 2
