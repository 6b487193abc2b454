"""The names of `extras` that the writer imports from here."""

from trigram_index.text.extras import FIRST, TEXT, extra_spans

__all__ = ["FIRST", "TEXT", "extra_spans"]
