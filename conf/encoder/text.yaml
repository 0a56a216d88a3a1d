_target_: nearkin.encoders.text.TextEncoder
name: all-MiniLM-L6-v2
layer: null  # the last
tags: null
max_length: 256
own_head: true
own_prompt: true  # the model's default prompt, if it has one
freeze_token_table: null  # frozen, except in Marian
dropout: null  # the model's own
token_budget: null
recompute: false
