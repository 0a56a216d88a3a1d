defaults:
  - common

_target_: nearkin.datamodules.gold_links.GoldLinkDataModule
batch_size: 8
weights: null  # one for each file of train
languages: [ar, en]  # the columns of a file of pairs
