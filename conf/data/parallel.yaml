defaults:
  - common

_target_: nearkin.datamodules.parallel.ParallelDataModule
languages: [ar, en]
columns: null  # the language codes
dev_pairs: null
test_pairs: null
join: 0.0
hard_negatives: false
mining_precision: ${trainer.precision}
