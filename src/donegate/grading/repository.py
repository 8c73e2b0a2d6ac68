"""Bash for what happens to a row's repository before it is graded."""

from shlex import quote

# Images keep the commits that came after the bug, the fix among them. Earlier tags stay: builds take their
# version from them.
FORGET_FUTURE = """\
git rev-parse -q --verify HEAD >/dev/null || exit 0
folder=$(git rev-parse --git-dir)
for remote in $(git remote); do git config --remove-section "remote.$remote"; done
kept=$(git symbolic-ref -q HEAD || :; git for-each-ref --merged HEAD --format='%(refname)' refs/tags)
git for-each-ref --format='%(refname)' | while read -r ref; do
  case $'\\n'$kept$'\\n' in *$'\\n'$ref$'\\n'*) ;; *) echo "delete $ref" ;; esac
done | git update-ref --no-deref --stdin
rm -rf "$folder"/*_HEAD "$folder"/{logs,worktrees,refs/remotes,objects/info/commit-graph*,objects/pack/*.keep}
git repack -qad
rm -f "$folder/objects/info/alternates"
git prune --expire=now
"""


def apply_patch(patch: str, *, reverse: bool = False) -> str:
    """Tries what the official harness tries, but each on a tree that the try before has not spoilt."""
    text = quote(patch if patch.endswith("\n") else f"{patch}\n")
    flag = " -R" if reverse else ""
    check = f'git apply --check{"" if reverse else " -R"} "$file"'  # it is in place after all
    return f"""\
file=$(mktemp) && trap 'rm -f "$file"' EXIT && printf %s {text} >"$file" || exit
git apply{flag} "$file" && exit
uncommitted=$(git -c user.name=- -c user.email=- stash create)
git apply{flag} --3way "$file" && exit
git reset -q --hard && {{ [ -z "$uncommitted" ] || git stash apply -q "$uncommitted"; }}
patch{flag} --batch --forward --fuzz=5 --no-backup-if-mismatch -p1 -i "$file" || {check}
"""
