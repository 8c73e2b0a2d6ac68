"""The real coding agents, run inside the sandbox. A new one is a module here, and a line in `agents.PROGRAMS`."""
