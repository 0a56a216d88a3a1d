# @package _global_
defaults:
  - override /hydra/sweeper: nearkin_optuna

hydra:
  sweeper:
    n_trials: 20
    sampler:
      _target_: optuna.samplers.TPESampler
      seed: 0
      n_startup_trials: 5  # these are drawn at random
