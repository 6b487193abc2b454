"""The writers, which fill in the tags."""
