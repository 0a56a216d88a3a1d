defaults:
  - common

_target_: nearkin.datamodules.table.TableDataModule
columns: null
