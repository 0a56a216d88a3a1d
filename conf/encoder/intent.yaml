defaults:
  - plan

kind: intent
