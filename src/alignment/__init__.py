"""Sentence alignment: documents, link scores, path search and output formats."""
