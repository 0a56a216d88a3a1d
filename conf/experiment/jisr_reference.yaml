# @package _global_
# The published Jisr recipe. Name its Marian model with encoder.name, and that model's tags with encoder.tags.
defaults:
  - override /task: jisr_align

recipe:
  tasks: [jisr_align]
  warn_unless_given:
    encoder.name: >-
      This run starts from ${encoder.name}, because no encoder.name is given and nearkin cannot choose a Marian model
      for you. The published recipe starts from a Marian translator: name it with encoder.name, and its language tags
      with encoder.tags.
seed: 1234

gate:
  require: gain

data:
  train: oddadmix/quick-mt-en-ar-5m
  batch_size: 512
  num_workers: 8
  join: 0.0

encoder:
  layer: 5
  max_length: 128
  own_head: false
  freeze_token_table: false

task:
  lr: 3e-4
  warmup: 0.03
  weight_decay: 0.01
  schedule: cosine
  betas: [0.9, 0.98]
  temperature: 0.05
  learn_temperature: true
  center: batch
  aligner: spans
  token_weight: 0.0

trainer:
  precision: bf16-mixed
  max_epochs: 1
  gradient_clip_val: 1.0
  val_check_interval: 1000
  log_every_n_steps: 50
