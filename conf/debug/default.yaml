# @package _global_
# Two steps, with a traceback to any operation that gives NaN. It never ships.
trainer:
  fast_dev_run: 2
  detect_anomaly: true
