"""From sources to the files in them."""
