# The order matters: a task picks its data, encoder and loss, an experiment may change them, and the command line wins.
defaults:
  - _self_
  - data: null
  - encoder: null
  - loss: null
  - optimizer: adamw
  - trainer: default
  - logger: csv
  - callbacks: default
  - task: null
  - experiment: null
  - hparams_search: null
  - debug: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
output_dir: null  # a new folder under runs/, or under sweeps/ for a sweep
resume: null

task:
  metric: null  # the dev figure that selects; null takes the task's own
  must_not_fall: null  # a list of figures that the gate guards, in place of the task's own

data_sets: null  # several by name, each with the keys of `data` in which it differs, and a weight

matryoshka:
  sizes: null  # the loss is also applied to vectors that are cut to each of these

distil:
  teacher: null  # a model to learn from
  share: 0.5  # of the loss
  match: auto  # vectors, or similarities where the sizes differ
  language: null  # for Jisr: the one side that the teacher reads
  prompts: null
  max_length: null

gate:
  require: evidence  # that the gain is real; or any gain; or an interval of the gain that excludes zero
  significance: 0.01  # the risk that a model with no skill passes as better than chance; null turns that test off

checkpoint:
  every_n_steps: null  # these are kept, beside the best and the latest
  every_n_epochs: null
  keep: all  # or in a sweep, only the weights of the best setting

# nearkin writes the run folder itself, so Hydra is told to write nothing.
hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: .
  sweep:
    subdir: .
