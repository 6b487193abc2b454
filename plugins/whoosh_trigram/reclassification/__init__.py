"""Reclassification of an index: words from its postings in, categories out."""
