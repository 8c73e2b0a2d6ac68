"""A desktop of the user's own. Whatever goes wrong in it is the desktop's outage, and not the agent's doing."""

from collections.abc import Awaitable, Callable
from typing import Any

from donegate.errors import DesktopError, DonegateError


class Adapter:
    def __init__(self, desktop: object) -> None:
        self._desktop = desktop

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        method = getattr(self._desktop, name)

        async def guarded(*arguments: object, **options: object) -> Any:
            try:
                return await method(*arguments, **options)
            except Exception as error:
                if isinstance(error, DonegateError) or (name == "read" and isinstance(error, FileNotFoundError)):
                    raise
                raise DesktopError(f"the desktop's {name}() raised {type(error).__name__}: {error}") from error

        return guarded
