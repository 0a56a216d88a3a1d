"""Version 3 of the provenance features: those of `tracing`, and who wrote a sentence and what the user meant by it.

A stored detector holds no feature code, so the results of this package are frozen once released.
"""
