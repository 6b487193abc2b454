"""The second stage: categories corrected from the whole collection."""
