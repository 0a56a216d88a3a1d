defaults:
  - common

_target_: nearkin.datamodules.plans.PlanDataModule
batch_size: 32
classes: benign
attack_calls: false
view:
  volume_spread: 0.1
  volume_chance: 1.0
  drop_argument_chance: 0.0
  shuffle_without_edges: true
