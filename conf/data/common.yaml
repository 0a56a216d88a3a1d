train: null
dev: null
test: null
batch_size: 64  # over all devices
limit: null
num_workers: 0
encoding: utf-8-sig
split_seed: 0
