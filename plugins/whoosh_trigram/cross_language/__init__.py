"""What an index keeps to search across languages: an encoder, and a vector for each word."""
