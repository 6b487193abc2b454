"""The search application: relaxing, hits, facets, snippets, completion and relatives."""
