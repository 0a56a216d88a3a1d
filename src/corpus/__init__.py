"""Building a corpus: pairing documents, mining and filtering."""
