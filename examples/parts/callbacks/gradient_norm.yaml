gradient_norm:
  _target_: gradient_norm.GradientNorm
