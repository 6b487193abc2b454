"""What earlier releases saved, as today's code expects it. Format N is release 0.N.0's."""
