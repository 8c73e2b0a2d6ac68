"""Files whose editing calls for no new check: documents, scratch files and what a build makes."""

import re

_DOCUMENT = re.compile(
    r"\.(mdx?|markdown|rst|adoc)$|^docs?/.*\.(txt|html|png|jpe?g|gif|svg|pdf)$"
    r"|(^|/)(\.gitignore|(README|CHANGE(S|LOG)|NEWS|NOTES|TODO|LICEN[CS]E|AUTHORS)(\.txt)?)$"
)
_TEMPORARY = r"(/private)?(/var)?/tmp|(/private)?/var/folders/[^/]+/[^/]+/T|.*/AppData/Local/Temp"
_SCRATCH = re.compile(
    r"^(/dev|\.?scratch|\.?tmp)(/|$)|\.(log|out|bak|orig|tmp|patch|diff|pid)$|^/.*/scratchpad/"
    # Other folders there may be the project.
    rf"|^({_TEMPORARY}|~)/([^/]*$|\.|repro|scratch|te?mp|test|debug|claude|.*\.txt$)"
    r"|(^|/)(notes|output|summary|patch|changes|results?|(commit|pr)[_-](msg|message|body))(\.txt)?$"
    r"|^((repro(duce|duction)?|scratch|tmp)[_-][^/]*|(repro(duce|duction)?|scratch|te?mp)\d*)\.\w+$"
    r"|^(temp|debug|verify|check)[_-](test|script|fix|bug|issue)\w*\.\w+$|^screenshot[^/]*\.png$"
    r"|(^|/)(\.git/|\.claude/(plans/|projects/|settings[^/]*$))|^\.(?!github/|config/)[\w-]+/(?!worktrees/).*\.jsonl?$"
)
# A folder of source may have the name of one for products, so the file has to be of a kind that is made.
_PRODUCT = re.compile(
    r"((^|/)dist|^(target|coverage|[\w-]+[_-](output|artifacts)))/.*\.([cm]?js|map|d\.ts|css|html|xml|json|ya?ml|info)$"
    r"|(^|/)(\.next|\.turbo|htmlcov)/|(^|/)(\.coverage|coverage\.xml)$"
    r"|\.(exe|dll|so|dylib|o|class|msi|whl|tgz|zip|prof|tsbuildinfo|(sqlite3?|db)(-wal|-shm)?)$"
)
# A project's own files have such names too.
_SCRATCH_IF_NEW = re.compile(r"^(temp|debug|verify|check|try)([_-][^/]*)?\.\w+$|^(?!requirements|CMake)[^/]*\.txt$")


def is_aside(path: str, is_new: bool | None = None) -> bool:
    """Only a run knows which files are new, and so which of them the project began with."""
    passing = _SCRATCH.search(path) or _PRODUCT.search(path) or (is_new and _SCRATCH_IF_NEW.search(path))
    return bool((is_new is not False and passing) or _DOCUMENT.search(path))
