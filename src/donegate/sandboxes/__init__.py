"""Places where commands run, behind one protocol."""
