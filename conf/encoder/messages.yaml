defaults:
  - text

max_length: 128
