# One SLURM job for each job of a sweep. Shortly before its time is up, a job saves, is requeued and resumes.
defaults:
  - submitit_slurm

timeout_min: 240
max_num_timeout: 20
signal_delay_s: 180
nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices}
gpus_per_node: ${trainer.devices}
cpus_per_task: 8
mem_gb: 32
