"""The alphabet, the scan, and what is known about words: stop words and stems."""
