"""The first stage: a category for each text."""
