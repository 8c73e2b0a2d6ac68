"""Turn paths that lead into the user's folders into paths of the copy, wherever they are written."""

import os
import re
from collections.abc import Mapping

_BY_INSTALLERS = re.compile(
    r"(?:\.pth|\.egg-link|/direct_url\.json|/CMakeCache\.txt|/(?:_+editable_|\.?bin/)[^/]*|site-packages/_[^/]*\.py)$"
)
_MENTION = rb"(?:(?<![\w.~-])|(?<=-[A-Za-z]))(%s)(/\.\.(?:/[\w.-]+)*)?(?![\w.\x80-\xff-])"
"""Also after an option such as -I, and with a way out of the folder that follows."""
_LONGEST_SHEBANG = 127


class Moves:
    def __init__(self, places: Mapping[str, str]) -> None:
        """`places` has the new place of each folder."""
        self.places = dict(places)
        self._new = {os.fsencode(old): os.fsencode(new) for old, new in places.items()}
        olds = b"|".join(map(re.escape, sorted(self._new, key=len, reverse=True)))
        self._mention = re.compile(_MENTION % olds)
        # In most files, a name as short as /app is a route or a part of some other path.
        self._is_ambiguous = any(old.count("/") < 2 for old in places)

    def text(self, text: str) -> str:
        return os.fsdecode(self._moved(os.fsencode(text)))

    def path(self, path: str) -> str:
        """Also one that gets there through a link."""
        if (moved := self.text(path)) != path or not os.path.isabs(path):
            return moved
        real = os.path.realpath(path)
        return moved if (moved := self.text(real)) != real else path

    def content(self, path: str, data: bytes) -> bytes:
        """Of a file. Binary files stay as they are."""
        if b"\0" in data or (self._is_ambiguous and not _BY_INSTALLERS.search(path)):
            return data
        if (moved := self._moved(data)) == data:
            return data
        if path.endswith("/bin/activate"):  # the new path may have a space where the old one had none
            return re.sub(rb"(?<=VIRTUAL_ENV=)/.*", rb'"\g<0>"', moved)
        first, _, rest = moved.partition(b"\n")
        python = re.fullmatch(rb"#!(/.*/python[\d.]*)( -\w+)?", first)
        if python and not data.startswith(first) and (b" " in python[1] or len(first) > _LONGEST_SHEBANG):
            return b"#!/bin/sh\n'''exec' \"%s\"%s \"$0\" \"$@\"\n' '''\n%s" % (python[1], python[2] or b"", rest)
        return moved

    def link(self, target: str, source: str, place: str) -> str:
        """The target for a link at `place`, which is a copy of the one at `source`."""
        reached = os.path.normpath(os.path.join(os.path.dirname(place), target))
        if not os.path.isabs(target) and any(f"{reached}/".startswith(f"{new}/") for new in self.places.values()):
            return target
        return self.path(os.path.normpath(os.path.join(os.path.dirname(source), target)))

    def _moved(self, data: bytes) -> bytes:
        if not any(old in data for old in self._new):  # far quicker than the pattern
            return data
        return self._mention.sub(lambda m: self._moved(os.path.normpath(m[0])) if m[2] else self._new[m[1]], data)
