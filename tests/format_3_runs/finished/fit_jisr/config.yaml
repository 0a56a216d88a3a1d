seed: 0
gate:
  require: gain
  significance: 0.01
checkpoint:
  every_n_steps: null
  every_n_epochs: null
data:
  class: ParallelDataModule
  train: {stored}/pairs.jsonl
  batch_size: 24
encoder:
  layer: null
  tags: null
  max_length: 32
  own_head: true
  freeze_token_table: null
  dropout: null
  token_budget: null
  recompute: false
  own_prompt: true
  prompts: null
  lora: null
  compact: true
  name: {stored}/bert
loss:
  modules: 'Matryoshka( sizes=[4] (loss): SymmetricInfoNCE() )'
task:
  class: JisrTask
  lr: 0.01
  temperature: 0.1
distil: {}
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
  accumulate_grad_batches: 1
  gradient_clip_val: 1.0
  deterministic: null
  enable_progress_bar: false
