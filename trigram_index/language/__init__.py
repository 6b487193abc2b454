"""Language identifiers, their training, and the shipped table."""
