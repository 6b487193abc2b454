"""The kinds of query, and how words expand."""
