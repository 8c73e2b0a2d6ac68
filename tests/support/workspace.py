"""The files that the sandbox tests start from."""

from donegate.work.changes import File

FILES = {"a.txt": File(b"one\n"), "src/b.txt": File(b"two\n"), "src/deep/c.txt": File(b"three\n")}
