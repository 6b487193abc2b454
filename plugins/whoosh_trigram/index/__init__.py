"""Making, opening, backing up and converting an index."""
