_target_: nearkin.encoders.text.TextEncoder
layer: null  # the last. It stands above the name, since `--resolve` must reach it first.
name: all-MiniLM-L6-v2
tags: null
prompts: null  # by column or language; `default` is for all other texts
max_length: 256
own_head: true
own_prompt: true  # the model's default prompt, if it has one
freeze_token_table: null  # frozen, except in Marian and in a static model
dropout: null  # the model's own
token_budget: null
recompute: false
compact: true  # a CPU trains with no padding at all in the linear layers
lora:
  rank: null  # a number trains low-rank adapters in place of the weights
  alpha: null  # twice the rank
  dropout: 0.0
  target_modules: null  # every linear layer
