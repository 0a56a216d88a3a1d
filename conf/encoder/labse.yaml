defaults:
  - text

name: LaBSE
max_length: 128
