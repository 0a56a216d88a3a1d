"""Losses: tensors in, an fp32 scalar out."""
