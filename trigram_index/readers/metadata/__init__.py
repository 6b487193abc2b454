"""Dates and people, as files write them."""
