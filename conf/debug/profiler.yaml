# @package _global_
# Twenty steps, with the time of each hook in fit-profile.txt in the run folder. It never ships.
trainer:
  fast_dev_run: 20
  profiler:
    _target_: lightning.pytorch.profilers.SimpleProfiler
    dirpath: ${hydra:runtime.output_dir}
    filename: profile
