"""The searcher, its results, facets, highlights and spelling, and `find`."""
