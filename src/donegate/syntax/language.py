"""What has to be known about a language, and the helpers that the languages share."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from tree_sitter import Node

Parts = Sequence["Node | bytes"]
Scope = tuple[bytes, ...]


@dataclass(frozen=True)
class Edit:
    """`text` takes the place of the bytes from `start` to `end`."""

    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Definition:
    name: "Node"
    function: "Node"


class Language(Protocol):
    def parts(self, node: "Node", children: list["Node"]) -> Parts:
        """What a node's meaning is made of. Comments, layout and types that never run are left out."""

    def tests_among(self, children: list["Node"]) -> list["Node"]:
        """The siblings that exist only for tests."""

    def scope(self, node: "Node") -> bytes | None:
        """What the node adds to the full names of the functions in it. None if there is nothing to test in it."""

    def definition(self, node: "Node") -> Definition | None:
        """The function that this node gives a name to."""

    def versions(self, definition: Definition, source: bytes) -> list[Edit]:
        """Ways to empty the function, the best first and the surest last."""


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            raise ValueError(f"Two edits overlap at byte {edit.start}.")
        pieces += [source[done : edit.start], edit.text]
        done = edit.end
    return b"".join([*pieces, source[done:]])


def insert(offset: int, text: bytes) -> Edit:
    return Edit(offset, offset, text)


def text(node: "Node | None") -> bytes:
    return (node.text or b"").replace(b"\r\n", b"\n") if node else b""


def field(node: "Node", name: str) -> bytes:
    return text(node.child_by_field_name(name))


def code_in(node: "Node | None") -> list["Node"]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []


def without(children: list["Node"], *types: str) -> list["Node"]:
    return [child for child in children if child.type not in types]


def without_tests(language: Language, node: "Node") -> list["Node"]:
    children = node.children
    tests = set(language.tests_among(children))
    return [child for child in children if child not in tests] if tests else children


def group(kind: str, parts: Parts) -> Parts:
    """Marks where a node starts and ends, so that its punctuation can be left out."""
    return [b"\0" + kind.encode(), *parts, b"\0"]


def as_written(node: "Node", children: Parts) -> Parts:
    return group(node.type, children) if node.child_count else [text(node)]


def inside(root: "Node", closed: Collection[str] = ()) -> Iterator["Node"]:
    """The root and all named nodes below it, but for those in nodes of the `closed` types."""
    pending = [root]  # no recursion: a long chain of `+` is a deep tree
    while pending:
        node = pending.pop()
        if node.type not in closed:
            yield node
            pending.extend(reversed(node.named_children))
