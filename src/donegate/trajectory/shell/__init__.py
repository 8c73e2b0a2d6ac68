"""What a shell command means: which programs it runs, what they do, and how they ended."""
