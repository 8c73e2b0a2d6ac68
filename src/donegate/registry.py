"""Find a part by its name: an agent, a sandbox, a task format or a test runner. Other packages can add to each."""

from functools import cached_property
from importlib import import_module
from typing import Generic, TypeVar

from donegate.errors import InputError

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Each part is given as `module:name` and imported when it is first asked for."""

    def __init__(self, group: str, built_in: dict[str, str]) -> None:
        """Other packages name their parts in the entry-point group `donegate.GROUP`."""
        self._group, self._built_in = f"donegate.{group}", built_in

    @cached_property
    def _added(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # slow to import, and most commands name a built-in part

        return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=self._group)}

    def names(self) -> list[str]:
        return list(self._built_in | self._added)

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in self._added

    def __getitem__(self, name: str) -> Part:
        """A built-in part can't be replaced."""
        place = self._built_in.get(name) or self._added[name]
        module, _, attribute = place.partition(":")
        try:
            part: Part = getattr(import_module(module), attribute)
        except Exception as error:  # another package's code can raise anything
            raise InputError(f"{name} in {self._group} can't be loaded from {place}: {error}") from error
        return part

    def all(self) -> list[Part]:
        return [self[name] for name in self.names()]
