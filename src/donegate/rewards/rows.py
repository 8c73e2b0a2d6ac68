"""A row as trainers hand it over, after its way through Parquet, Arrow or JSON."""

import json
from collections.abc import Mapping
from typing import Any

from donegate.errors import InputError
from donegate.nesting import load_json


def plain_row(given: object, place: str) -> dict[str, Any]:
    """As JSON's types, with sorted keys, and without the blanks by which a table gives all rows the same keys."""
    try:
        row: Any = load_json(given) if isinstance(given, str) else given
    except ValueError:
        row = None
    if not hasattr(row, "keys") or "FAIL_TO_PASS" not in row:
        raise InputError(f"{place}: it must be a dataset row with FAIL_TO_PASS, as a dict or as JSON: {given!r:.80}")
    plain = json.loads(json.dumps(dict(row), sort_keys=True, default=_plain))
    return {key: value for key, value in plain.items() if value is not None and value == value}  # NaN is a blank too


def place_of(row: dict[str, Any]) -> str:
    return f"row {row.get('instance_id', 'without an id')}"


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
