"""The one judge: it gathers the same evidence for every way in, and a policy turns that into a verdict."""
