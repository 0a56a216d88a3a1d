# Each entry is a Lightning callback. A run that names no Selection gets this one, since the gate needs it.
selection:
  _target_: nearkin.training.callbacks.Selection
