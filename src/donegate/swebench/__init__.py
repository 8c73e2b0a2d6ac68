"""Dataset rows, their recipes, the eval script and its log. Standard library only."""
