"""The search engine: immutable segment files, and queries answered on arrays."""
