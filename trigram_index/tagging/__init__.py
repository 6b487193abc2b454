"""Text to tags, by any identifier, rules and model."""
