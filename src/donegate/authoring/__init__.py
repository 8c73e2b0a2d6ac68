"""Make tasks, and test that they are sound."""
