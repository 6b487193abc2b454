"""Word lists, FreeDict and Apertium."""
