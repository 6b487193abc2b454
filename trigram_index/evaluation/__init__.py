"""How well tags agree with known answers."""
