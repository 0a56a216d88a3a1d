accelerator: auto
devices: 1
num_nodes: 1
strategy: auto
precision: auto  # bf16-mixed where the device has it natively, else 32-true
max_epochs: 1
max_steps: null  # replaces max_epochs
max_time: null  # DD:HH:MM:SS
val_check_interval: null  # five times a run, and at least every 1,000 steps
log_every_n_steps: null  # a hundred times a run, and at least every 50 steps
accumulate_grad_batches: 1
gradient_clip_val: 1.0
deterministic: null
enable_progress_bar: true
