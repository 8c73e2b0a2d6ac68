"""An overlay, as in bubblewrap and in containers, refuses to rename a folder that comes from its lower layer."""

import re

REFUSAL = re.compile(r"(?i)cross-device link|\bEXDEV\b")

# Where it is refused, `mv` copies the folder into the upper layer. So this takes the tracked ones there and back.
# It passes over those that it could not remove, and those over 128 MiB, which would slow down every trial.
ALLOW_RENAMES = r"""
git ls-tree -d -z --name-only HEAD 2>/dev/null | while IFS= read -r -d '' name; do
  locked=$(find "./$name" ! -type l \( ! -readable -o -type d ! -writable \) -print -quit 2>&1)
  if [ -z "$locked" ] && [ "$(du -sm "./$name" | cut -f1)" -le 128 ]; then
    aside=$(mktemp -u .donegate-XXXXXXXXXX) && mv -T "./$name" "$aside" && mv -T "$aside" "./$name" || exit
  fi
done
"""
