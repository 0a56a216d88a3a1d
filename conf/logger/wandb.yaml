_target_: lightning.pytorch.loggers.WandbLogger
project: nearkin
name: null  # that of the run's folder
group: null  # that of its sweep's folder
offline: false
