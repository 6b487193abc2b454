"""Parsing queries, answering them with arrays, and showing their hits."""
