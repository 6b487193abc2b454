"""How the engine's segments hold Whoosh's fields, and how Whoosh's readers see them."""
