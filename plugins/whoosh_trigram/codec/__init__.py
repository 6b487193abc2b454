"""Whoosh's documents to the engine's segments, and those segments through Whoosh's readers."""
