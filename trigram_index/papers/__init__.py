"""The two papers' own methods, behind the same interfaces as the defaults."""
