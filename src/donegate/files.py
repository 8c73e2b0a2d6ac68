"""Read the files that users write, with errors that name the file, the place and the cause."""

import codecs
import difflib
import gzip
import json
import lzma
import os
import re
import tomllib
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from donegate import patterns
from donegate.errors import InputError

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_UNPACK: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.decompress, ".xz": lzma.decompress}


class Table(BaseModel):
    """A table in a user's file. A misspelt key is an error, since ignoring it could change a verdict."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}; {suggestion(key, known)}")
        return table


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the choices are {', '.join(known)}"


def inside_workspace(path: str) -> str:
    pure = PurePosixPath(path)
    if pure.is_absolute() or ".." in pure.parts or "\0" in path or re.match(r"~/|[A-Za-z]:\\|\.\.\\", path):
        raise ValueError(f"{path!r} is outside the workspace; give a relative path without '..'")
    return str(pure)


def _pattern(pattern: str) -> str:
    inside_workspace(pattern.lstrip("!/"))
    patterns.compiled((pattern,))
    return pattern


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


Many = Annotated[tuple[T, ...], BeforeValidator(lambda one: one if isinstance(one, list | tuple) else [one])]
"""A list, or one item in its place."""
AnyCase = Annotated[T, BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)]
Text = Annotated[str, AfterValidator(_filled)]
WorkspacePath = Annotated[str, AfterValidator(inside_workspace)]
Patterns = Many[Annotated[Text, AfterValidator(_pattern)]]


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 as Windows saves it; with a byte-order mark or not, and with any line ends."""
    try:
        data = _UNPACK.get(path.suffix, bytes)(path.read_bytes())
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return decode(data, str(path))


def decode(data: bytes, source: str) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}: line {line}: this is not UTF-8 text; save the file as UTF-8") from None


def read_toml(path: Path, model: type[M]) -> M:
    return parse_toml(read_text(path), model, str(path))


def parse_toml(text: str, model: type[M], source: str) -> M:
    try:
        return validate(model, tomllib.loads(text), source)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source}: this is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{source}: it is nested too deeply") from None


def read_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects of a JSON or JSON Lines file, each with its place for an error message."""
    text = read_text(path)
    position, line, decoder = 0, 1, json.JSONDecoder()
    while start := re.compile(r"\S").search(text, position):
        line += text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{path}: line {error.lineno}: this is not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}: line {line}: it is nested too deeply, or a number is too long") from None
        for number, record in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"{path}: item {number}" if isinstance(value, list) else f"{path}: line {line}"
            if not isinstance(record, dict):
                raise InputError(f"{place}: expected an object, found {str(record)[:40]!r}")
            yield place, record
        line += text.count("\n", start.start(), position)


def validate(model: type[M], data: object, source: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as errors:
        error = errors.errors()[0]
        parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
        place = "".join(parts).removesuffix(".[key]").removeprefix(".")
        cause = error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing":
            cause = "this key is missing"
        elif error["type"] != "value_error":
            cause = f"{cause[0].lower()}{cause[1:]}, not {str(error['input'])[:60]!r}"
        raise InputError(": ".join(filter(None, [source, place, cause]))) from None


def write_atomically(path: Path, text: str) -> None:
    """Whenever the process is killed, the file holds all of its old text or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(text, encoding="utf-8")
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise
    with suppress(FileNotFoundError):
        partial.chmod(path.stat().st_mode)
    os.replace(partial, path)
