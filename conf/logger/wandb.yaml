_target_: lightning.pytorch.loggers.WandbLogger
project: nearkin
name: null
offline: false
