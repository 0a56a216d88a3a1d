defaults:
  - common

_target_: nearkin.datamodules.plans.PlanDataModule
batch_size: 32
classes: benign
attack_calls: false
features: 1  # the version of the provenance features, which decides the default encoder
view:
  volume_spread: 0.1
  volume_chance: 1.0
  drop_argument_chance: 0.0
  shuffle_without_edges: true
