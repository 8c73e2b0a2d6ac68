"""Take a free place, and fill it with a checkout, its environments and the files that are to differ."""

import fcntl
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from donegate.errors import DonegateError
from donegate.judge.copies import poetry, repository
from donegate.judge.copies.contents import Contents, installed
from donegate.judge.copies.environments import listing, outside_environments
from donegate.judge.copies.mirror import Entry, mirror
from donegate.judge.copies.moves import Moves
from donegate.judge.copies.variables import variables
from donegate.work.changes import File

_MANIFEST = re.compile(
    r"(?:^|/)(?:Cargo\.toml|go\.mod|go\.work|package\.json|tsconfig[^/]*\.json|pyproject\.toml|setup\.py|requirements[^/]*\.txt"
    r"|pom\.xml|settings\.gradle(?:\.kts)?|Makefile|CMakeLists\.txt)$"
)


@dataclass(frozen=True)
class Copy:
    top: Path
    env: Mapping[str, str]
    left_out: tuple[str, ...] = ()
    """Ignored data that is too large, and other repositories. A check may fail here for the lack of them."""


@contextmanager
def copy_of(
    top: Path, folder: Path, files: Mapping[str, File | None], env: Mapping[str, str], lender: Path | None = None
) -> Iterator[Copy]:
    """The checkout at `top` with `files` laid over it, where None removes a path.

    `folder` keeps the copy for the next call. `lender` is the main checkout of a worktree, and lends what that lacks.
    """
    with ExitStack() as stack:
        try:
            folder = folder.resolve()
            if any(folder.is_relative_to(checkout.resolve()) for checkout in (top, lender) if checkout):
                raise DonegateError(f"Can't copy {top}: {folder}, which would hold the copy, is inside the checkout.")
            copy = _fill(stack.enter_context(_free_slot(folder)), top, files, env, lender)
        except OSError as error:
            raise DonegateError(f"Can't copy {top}: {error}") from error
        yield copy


@contextmanager
def _free_slot(folder: Path) -> Iterator[Path]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count():
        with open(folder / f"{number}.lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder / str(number)
            return


def _fill(slot: Path, top: Path, files: Mapping[str, File | None], env: Mapping[str, str], lender: Path | None) -> Copy:
    checkouts = [os.path.realpath(checkout) for checkout in (top, lender) if checkout]
    home = f"{slot}/checkout/{os.path.basename(checkouts[0])}"
    contents = Contents(checkouts[0])
    if lender:
        contents.borrow(checkouts[1])
    places = dict.fromkeys([*checkouts, *(os.path.abspath(checkout) for checkout in (top, lender) if checkout)], home)
    into_home = Moves(places)
    outside = outside_environments(env, into_home, contents.environments, f"{slot}/environments")
    projects = [path.removesuffix("poetry.lock") for path in contents.named("poetry.lock")]
    of_poetry, plan = poetry.moved_environments(projects, checkouts, home, env, f"{slot}/poetry")
    inside = {source: f"{home}/{path}" for source, path in contents.environments.items()}
    linked = {source: place for source, place in inside.items() if into_home.text(source) != place}
    moves = Moves(places | linked | outside | of_poetry)

    contents.lay_over(files)
    plan |= {f"{home}/{path}": entry for path, entry in contents.entries.items()}
    for source, place in (outside | of_poetry).items():
        plan |= installed(source, place)
    script = resources.files(__package__).joinpath("sitecustomize.py").read_text("utf-8")
    script = script.replace("PLACES = {}", f"PLACES = {dict.fromkeys(checkouts, home)!a}")
    plan[f"{slot}/python/sitecustomize.py"] = Entry.holding(script.encode())
    mirror(plan, str(slot), moves)

    repository.stage(home, [path for path in files if not path.startswith(contents.submodules)])
    _link_siblings(home, [path for path in contents.sources if _MANIFEST.search(path)], checkouts, moves)
    return Copy(Path(home), variables(env, moves, str(slot), checkouts[0], contents), tuple(contents.left_out))


def _link_siblings(home: str, manifests: list[str], checkouts: list[str], moves: Moves) -> None:
    """For dependencies such as `../lib`. Other neighbours stay out of reach, since one may be the user's build."""
    beside = os.path.dirname(home)
    for manifest in filter(os.path.isfile, (f"{home}/{path}" for path in manifests)):
        for mention in re.findall(r"(?:\.\./)+\w[\w.-]*", Path(manifest).read_text(errors="replace")):
            link = os.path.normpath(f"{manifest}/../{mention}")
            for checkout in checkouts:
                sibling = os.path.normpath(f"{checkout}/../{os.path.basename(link)}")
                if os.path.dirname(link) == beside and not os.path.lexists(link) and _is_project(sibling):
                    os.symlink(moves.path(sibling), link)


def _is_project(folder: str) -> bool:
    names = [found.name for found in listing(folder)]
    return "CMakeCache.txt" not in names and any(name == ".git" or _MANIFEST.search(name) for name in names)
