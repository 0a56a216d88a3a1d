"""The only code that knows Hydra: composing a config, building its objects, resuming and sweeps."""
