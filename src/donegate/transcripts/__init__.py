"""Files that record what an agent did: one module per format."""
