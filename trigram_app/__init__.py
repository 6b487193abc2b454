"""The command line and the search page."""

try:
    import whoosh_trigram  # noqa: F401 (it checks Whoosh's version)
except ImportError as error:
    raise SystemExit(f"error: {error}") from None
