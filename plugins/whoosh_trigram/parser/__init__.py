"""From a query's text to a query."""
