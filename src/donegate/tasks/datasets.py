"""Rows from wherever they are kept: JSON, JSON Lines, Parquet, or a dataset on Hugging Face."""

import os
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from donegate.errors import InputError
from donegate.files import read_records

Placed = tuple[str, dict[str, Any]]


def is_hub_name(source: str) -> bool:
    """`ORG/NAME`, unless it is more likely a path that was mistyped."""
    is_file = source.lower().endswith((".json", ".jsonl", ".gz", ".xz", ".parquet", ".toml"))
    has_the_shape = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) is not None
    return has_the_shape and not is_file and not os.path.exists(source.partition("/")[0])


def read_rows(source: str, split: str = "test") -> Iterator[Placed]:
    """Each row, with its place for an error message."""
    if os.path.isdir(source) or is_hub_name(source):
        return _through("datasets", source, lambda datasets: datasets.load_dataset(source, split=split))
    if source.lower().endswith(".parquet"):
        return _through("pyarrow.parquet", source, lambda parquet: parquet.read_table(source).to_pylist())
    return read_records(Path(source))


def _through(library: str, source: str, read: Any) -> Iterator[Placed]:
    try:
        module = import_module(library)
    except ImportError:
        raise InputError(
            f"{source}: to read Parquet or a Hugging Face dataset, install donegate with its extra `datasets`"
        ) from None
    try:
        rows = read(module)
    except Exception as error:  # these libraries have no common base for theirs
        raise InputError(f"{source}: this dataset can't be read: {error}") from None
    for number, row in enumerate(rows, 1):
        yield f"{source}: row {number}", row
