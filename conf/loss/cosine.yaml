_target_: nearkin.losses.combined.Combined
cosine:
  _target_: nearkin.losses.cosine.CosineLoss
