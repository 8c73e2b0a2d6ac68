"""Bash that takes from a repository all that came after HEAD."""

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
