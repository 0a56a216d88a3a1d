_target_: nearkin.losses.vicreg.VICReg
invariance: 25.0
variance: 25.0
covariance: null  # the published 1, scaled down where a batch has far fewer rows than a vector has entries
epsilon: 1.0e-4
