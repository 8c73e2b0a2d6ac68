"""Expectations: what must be true of how an agent worked, beside the score of its work."""
