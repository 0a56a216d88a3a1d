# nearkin runs this search itself, since Hydra's Optuna plugin can neither resume one nor go on after a NaN.
is_nearkins: true
n_trials: ???
sampler: ???
direction: null  # the task's
params: {}  # ranges by key, as on the command line
