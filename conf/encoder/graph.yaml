defaults:
  - plan

kind: graph
layers: null
heads: null
