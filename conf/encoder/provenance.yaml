defaults:
  - plan

kind: provenance
