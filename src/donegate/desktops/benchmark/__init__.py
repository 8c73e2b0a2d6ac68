"""The benchmark's own code, for the steps, getters and metrics that we lack. It runs in the user's Python for it."""
