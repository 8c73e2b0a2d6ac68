"""The back end: a recipe with an image gets that image, and any other the host's programs."""

from collections.abc import Iterable
from pathlib import Path

from donegate.sandboxes import images
from donegate.sandboxes.bubblewrap import in_image, on_host
from donegate.sandboxes.bubblewrap.view import View
from donegate.sandboxes.limits import Limits
from donegate.sandboxes.protocol import Baseline, Recipe


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, hidden: Iterable[Path] = (), limits: Limits | None = None) -> None:
        """`hidden` stays out of sight even where it lies inside a folder that is shown."""
        self._view, self._limits = View(hidden), limits or Limits()

    async def prepare(self, recipe: Recipe) -> Baseline:
        prepare = in_image.prepare if recipe.image else on_host.prepare
        return await prepare(recipe, self._view, self._limits.of(recipe))

    async def has(self, recipe: Recipe) -> bool:
        return (images.entry_of(recipe.image) if recipe.image else on_host.entry_of(recipe, self._view)).path.exists()
