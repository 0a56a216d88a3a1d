defaults:
  - default

early_stopping:
  _target_: nearkin.training.callbacks.DevEarlyStopping
  patience: 3  # validations without a gain
  min_delta: 0.0
