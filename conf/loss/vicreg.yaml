_target_: nearkin.losses.vicreg.VICReg
invariance: 25.0
variance: 25.0
covariance: 1.0
epsilon: 1.0e-4
