"""Find a part by its name: an agent, a sandbox, a task format or a test runner. Other packages can add to each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from importlib import import_module
from typing import Any, Generic, TypeVar

from donegate.errors import DonegateError, InputError
from donegate.text import printable

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Each part is given as `module:name` and imported when it is first asked for."""

    def __init__(
        self, group: str, built_in: dict[str, str], fits: Callable[[Any], bool] = lambda _: True, must_be: str = ""
    ) -> None:
        """Other packages name their parts in the entry-point group `donegate.GROUP`.

        `fits` tells whether one of theirs is of the right kind, and `must_be` says that in words.
        """
        self.group, self.built_in = f"donegate.{group}", built_in
        self._fits, self._must_be = fits, must_be

    @cached_property
    def added(self) -> dict[str, set[str]]:
        """The places that other packages give for each name. A built-in part can't be replaced."""
        from importlib.metadata import entry_points  # slow to import, and most commands name a built-in part

        places: dict[str, set[str]] = {}
        for point in entry_points(group=self.group):
            if point.name not in self.built_in:
                places.setdefault(point.name, set()).add(point.value)
        return dict(sorted(places.items()))

    def names(self) -> list[str]:
        return [*self.built_in, *self.added]

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self.added

    def __getitem__(self, name: str) -> Part:
        part: Part = _load(self.built_in[name]) if name in self.built_in else self._load_added(name)
        return part

    def all(self) -> list[Part]:
        """Without the broken ones, which may have nothing to do with the work at hand. Each is warned of once."""
        return list(self._working)

    @cached_property
    def _working(self) -> list[Part]:
        parts = []
        for name in self.names():
            try:
                parts.append(self[name])
            except InputError as error:
                self.warn(error)
        return parts

    def warn(self, error: InputError) -> None:
        import logging  # the hook, which starts at every prompt, can do without it

        logging.getLogger(self.group).warning(printable(f"Going on without {error}"))

    @contextmanager
    def calling(self, name: str) -> Iterator[None]:
        """Another package's code can raise anything. In this block that becomes an error that names the part."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if name in self.built_in or isinstance(error, DonegateError):
                raise
            raise self._broken(name, f"{type(error).__name__}: {error}") from error

    def _load_added(self, name: str) -> Any:
        place, *others = self.added[name]
        if others:
            raise self._broken(name, "more than one package adds this name; uninstall all but one")
        with self.calling(name):
            part = _load(place)
        if not self._fits(part):
            raise self._broken(name, f"it must be {self._must_be}")
        return part

    def _broken(self, name: str, why: str) -> InputError:
        return InputError(f"the entry point {name} = {' and '.join(sorted(self.added[name]))} in {self.group}: {why}")


def _load(place: str) -> Any:
    module, _, attributes = place.partition("[")[0].replace(" ", "").partition(":")  # extras may follow in brackets
    return reduce(getattr, filter(None, attributes.split(".")), import_module(module))
