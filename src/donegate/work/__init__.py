"""An agent's work as plain data. Standard library only."""
