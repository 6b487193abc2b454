"""Documents as counts of features, which a scan and an index can both give."""
