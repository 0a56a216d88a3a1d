defaults:
  - text

name: paraphrase-multilingual-MiniLM-L12-v2
layer: ${oc.select:'recipe.layers.${.name}',5}  # the task's choice for this model, or else 5
max_length: 128
