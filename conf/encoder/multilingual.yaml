defaults:
  - text

name: paraphrase-multilingual-MiniLM-L12-v2
layer: 5
max_length: 128
