"""How a tagged field's analyzer finds words and their forms."""
