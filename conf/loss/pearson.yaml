_target_: nearkin.losses.combined.Combined
pearson:
  _target_: nearkin.losses.pearson.PearsonLoss
