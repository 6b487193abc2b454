"""What an index keeps about itself: how it tags, how it searches, and its copies of models."""
