"""What earlier releases saved, as today's code expects it. Format 1 is 0.1.0's, and 2 0.2.0's."""
