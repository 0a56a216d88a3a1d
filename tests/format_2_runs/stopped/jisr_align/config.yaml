seed: 0
output_dir: stopped/jisr_align
resume: null
gate:
  require: gain
  significance: 0.01
checkpoint:
  every_n_steps: null
  every_n_epochs: null
data:
  train: {stored}/pairs.jsonl
  dev: null
  test: null
  batch_size: 24
  limit: null
  num_workers: 0
  encoding: utf-8-sig
  split_seed: 0
  _target_: nearkin.datamodules.parallel.ParallelDataModule
  languages:
  - ar
  - en
  columns: null
  dev_pairs: null
  test_pairs: null
  join: 0.0
  hard_negatives: false
  mining_precision: 32-true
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
  _target_: nearkin.losses.info_nce.SymmetricInfoNCE
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  max_epochs: 2
  max_steps: 24
  max_time: null
  val_check_interval: 6
  log_every_n_steps: null
  accumulate_grad_batches: 2
  gradient_clip_val: 1.0
  deterministic: null
  enable_progress_bar: true
logger: {}
task:
  _target_: nearkin.tasks.jisr.JisrTask
  lr: 0.01
  warmup: 0.05
  weight_decay: 0.01
  schedule: cosine
  lr_floor: 0.0
  betas:
  - 0.9
  - 0.98
  temperature: 0.05
  learn_temperature: true
  center: batch
  aligner: tokens
