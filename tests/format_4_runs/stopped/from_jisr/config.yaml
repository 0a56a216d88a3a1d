seed: 0
output_dir: stopped/from_jisr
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
  train: {stored}/pairs.jsonl
  dev: null
  test: null
  batch_size: 4
  limit: 60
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
  layer: 8
  name: jisr
  tags: null
  prompts: null
  max_length: 128
  own_head: true
  own_prompt: true
  freeze_token_table: null
  dropout: null
  token_budget: null
  recompute: false
  compact: true
  lora:
    rank: 1
    alpha: null
    dropout: 0.0
    target_modules:
    - 7.output.dense
loss:
  _target_: nearkin.losses.info_nce.SymmetricInfoNCE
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
  max_epochs: 2
  max_steps: 24
  max_time: null
  val_check_interval: 24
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
  _target_: nearkin.tasks.jisr.JisrTask
  lr: 0.0001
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
  token_weight: 1.0
  token_temperature: null
  token_center: null
  link_weights: 2
