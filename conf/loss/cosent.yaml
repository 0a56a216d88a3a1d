_target_: nearkin.losses.combined.Combined
cosent:
  _target_: nearkin.losses.cosent.CoSENTLoss
  scale: 20.0
