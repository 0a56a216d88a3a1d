defaults:
  - common

_target_: nearkin.datamodules.plans.PlanDataModule
batch_size: 32
classes: both
attack_calls: true  # learn from attack_call_ids, where rows have it
features: 3  # the version of the provenance features, which decides the default encoder
view:
  volume_spread: 0.2
  volume_chance: 0.3
  drop_argument_chance: 0.2
  shuffle_without_edges: false
