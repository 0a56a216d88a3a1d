_target_: nearkin.losses.info_nce.SymmetricInfoNCE
