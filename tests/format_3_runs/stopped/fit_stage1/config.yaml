seed: 0
gate:
  require: gain
  significance: 0.01
checkpoint:
  every_n_steps: null
  every_n_epochs: null
data:
  class: PlanDataModule
  classes: benign
  train: {stored}/traces.jsonl
  batch_size: 8
encoder: {}
loss:
  modules: VICReg()
task:
  class: ExecutionStage1
  lr: 0.02
distil: {}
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
