"""The offline job: read words from the postings, decide on categories, and write them back."""
