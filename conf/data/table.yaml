defaults:
  - common

_target_: nearkin.datamodules.table.TableDataModule
columns: null
numeric: null  # the columns of a CSV or TSV file that hold numbers
split: auto  # stratified by a label in the last column, or else groups
