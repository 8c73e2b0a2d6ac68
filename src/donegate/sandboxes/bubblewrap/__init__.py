"""Linux namespaces through bubblewrap, around the host's programs or around an image. It needs no daemon or root."""

from donegate.sandboxes.bubblewrap.backend import Bubblewrap
from donegate.sandboxes.bubblewrap.program import has_overlays, image_problem, problem

__all__ = ["Bubblewrap", "has_overlays", "image_problem", "problem"]
