defaults:
  - text

# The name is written as an interpolation, so that `layer` can tell it from one that a user gives.
name: ${oc.select:recipe.encoder_name,paraphrase-multilingual-MiniLM-L12-v2}
layer: ${unless_named:${oc.select:recipe.layer,null}}  # a model that is named keeps all its layers
max_length: 128
