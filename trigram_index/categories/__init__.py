"""Classifiers, translation, neighbours and re-classification."""
