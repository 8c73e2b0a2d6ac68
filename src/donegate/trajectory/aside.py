"""Files whose editing calls for no new check: documents, scratch files and what a build makes."""

import re

_DOCUMENT = re.compile(
    r"\.(mdx?|markdown|rst|adoc)$|^docs?/.*\.(txt|html|png|jpe?g|gif|svg|pdf)$"
    r"|(^|/)(\.gitignore|(README|CHANGE(S|LOG)|NEWS|NOTES|TODO|LICEN[CS]E|AUTHORS)(\.txt)?)$"
)
_TEMPORARY = r"(/private)?(/var)?/tmp|(/private)?/var/folders/[^/]+/[^/]+/T|.*/AppData/Local/Temp"
_SCRATCH = re.compile(
    r"^(/dev|\.?scratch|\.?tmp)/|\.(log|out|bak|orig|tmp|patch|diff|pid)$|/scratchpad/"
    rf"|^({_TEMPORARY}|~)/([^/]*$|\.|repro|scratch|te?mp|test|debug|claude)"  # other folders there may be the project
    r"|(^|/)(notes|output|summary|patch|changes|results?)(\.txt)?$"
    r"|^((repro(duce|duction)?|scratch|tmp)[_-][^/]*|(repro(duce|duction)?|scratch|te?mp)\d*)\.\w+$"
    r"|^(temp|debug|verify|check)[_-](test|script|fix|bug|issue)\w*\.\w+$"
    r"|(^|/)(\.git/|\.claude/(plans/|projects/|settings[^/]*$))|^\.(?!github/)[\w-]+/(?!worktrees/).*\.jsonl?$"
)
# A folder called `build` or `out` may hold source, so a file in it is not known by that.
_PRODUCT = re.compile(
    r"(^|/)(dist|\.next|\.turbo|\.cache|htmlcov)(/|$)|^(target|coverage|[\w-]+[_-](output|artifacts))/"
    r"|(^|/)(build|out|target|coverage)(/\*)?$"
    r"|(^|/)node_modules$|\.(exe|dll|so|dylib|o|class|msi|whl|tgz|zip|prof|test|tsbuildinfo|(sqlite3?|db)(-wal|-shm)?)$"
)
# A project's own files have such names too.
_SCRATCH_IF_NEW = re.compile(r"^(temp|debug|verify|check|try)([_-][^/]*)?\.\w+$|^(?!requirements|CMake)[^/]*\.txt$")


def is_aside(path: str, is_new: bool | None = None) -> bool:
    """Only a run knows which files are new, and so which of them the project began with."""
    passing = _SCRATCH.search(path) or _PRODUCT.search(path) or (is_new and _SCRATCH_IF_NEW.search(path))
    return bool((is_new is not False and passing) or _DOCUMENT.search(path))
