"""What changed between two trees of a checkout."""

import os

from donegate.hooks.tree import Tree
from donegate.work.changes import Change, Changes, File


def changes_between(tree: Tree, before: str, after: str, project: str) -> Changes:
    """By their paths in the project."""
    fields = tree.git("diff-tree", "-r", "-z", "--no-renames", before.split()[0], after.split()[0]).split(b"\0")
    entries = {os.fsdecode(path): raw[1:].split() for raw, path in zip(fields[::2], fields[1::2], strict=False)}
    wanted = {name for entry in entries.values() for name in entry[2:4]}
    batch, position, contents = tree.git("cat-file", "--batch", stdin=b"\n".join([*wanted, b""])), 0, {}
    while (end := batch.find(b"\n", position)) >= 0:
        name, kind, *size = batch[position:end].split()
        position = end + 1 + (int(size[0]) + 1 if size else 0)
        if kind == b"blob":
            contents[name] = batch[end + 1 : position - 1]

    def change(modes: list[bytes], names: list[bytes]) -> Change:
        sides = [(int(mode, 8), name) for mode, name in zip(modes, names, strict=True)]
        # Of a large file we have only the hash, and that can be compared with nothing but a hash.
        has_text = all(name in contents for mode, name in sides if mode)
        return Change(*(File(contents[name] if has_text else name, mode) if mode else None for mode, name in sides))

    return Changes({os.path.relpath(path, project): change(raw[:2], raw[2:4]) for path, raw in entries.items()})
