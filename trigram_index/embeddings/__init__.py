"""The pretrained multilingual model: its pieces and its word vectors."""
