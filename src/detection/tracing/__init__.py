"""Version 2 of the provenance features: which sentence each call obeys, and whether the user wanted that.

A stored detector holds no feature code, so the results of this package and its lexicon are frozen once released.
"""
