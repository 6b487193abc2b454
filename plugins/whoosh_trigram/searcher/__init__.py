"""Whoosh's searcher, results, groups, key terms and highlights, over the engine's arrays."""
