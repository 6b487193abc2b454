"""The command line and the search page."""
