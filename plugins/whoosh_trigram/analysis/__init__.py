"""What a tagged field's tokenizer and filters do."""
