defaults:
  - plan

kind: obedience
