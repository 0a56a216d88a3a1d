# A null takes task.init_from's value, or else the encoder's default.
_target_: nearkin.detection.model.new_encoder
_partial_: true
kind: null  # for traces, intent in Stage 2 and provenance in Stage 1; graph if any row is a plan
width: null
size: null
dropout: null
