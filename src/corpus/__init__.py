"""Building a corpus: pairing documents, aligning batches of them, mining and filtering."""

from lazy_loader import attach_stub

# Reading sentences and joining a folder need no torch.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
