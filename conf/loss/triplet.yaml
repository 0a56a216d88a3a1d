_target_: nearkin.losses.combined.Combined
triplet:
  _target_: nearkin.losses.triplet.TripletLoss
  margin: 0.2
