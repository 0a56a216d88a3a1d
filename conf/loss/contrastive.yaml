_target_: nearkin.losses.combined.Combined
contrastive:
  _target_: nearkin.losses.contrastive.ContrastiveLoss
  margin: 0.5
