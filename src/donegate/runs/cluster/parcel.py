"""Tasks as bytes, for a machine that sees none of the driver's files."""

import io
import pickle
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ray.cloudpickle import CloudPickler

from donegate.runs.baselines import Baselines
from donegate.sandboxes.archives import archive
from donegate.sandboxes.protocol import Recipe
from donegate.tasks.trees import read_tree
from donegate.work.changes import Changes


def pack(thing: object) -> bytes:
    _Packer(stream := io.BytesIO()).dump(thing)  # type: ignore[no-untyped-call]
    return stream.getvalue()


def unpack(data: bytes, baselines: Mapping[str, Baselines], folder: Path) -> Any:
    """`baselines` are this machine's, by their kind. Files that came along go under `folder`."""
    return _Unpacker(data, baselines, folder).load()


class _Packer(CloudPickler):
    def persistent_id(self, thing: object) -> object:
        if isinstance(thing, Baselines):
            return thing.kind
        if isinstance(thing, Recipe) and thing.build:  # the one part of a loaded task that is still on disk
            context, seconds = thing.build
            return replace(thing, build=None), archive(Changes().with_files(read_tree(context))), seconds
        return None


class _Unpacker(pickle.Unpickler):
    def __init__(self, data: bytes, baselines: Mapping[str, Baselines], folder: Path) -> None:
        super().__init__(io.BytesIO(data))
        self._baselines, self._folder = baselines, folder

    def persistent_load(self, stand_in: Any) -> object:
        if isinstance(stand_in, str):
            return self._baselines[stand_in]
        recipe, files, seconds = stand_in
        context = tempfile.mkdtemp(dir=self._folder)
        with tarfile.open(fileobj=io.BytesIO(files)) as tar:
            tar.extraction_filter = lambda member, _: member  # `read_tree` has refused links that lead out
            tar.extractall(context)
        return replace(recipe, build=(Path(context), seconds))
