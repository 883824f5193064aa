"""What the registry needs from the place that holds a store."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Protocol


class Backend(Protocol):
    """Versions that are published once, and small files that are swapped if they are unchanged.

    Paths are relative to the store, with / between their parts. Every method raises
    StoreUnavailableError if the store cannot be reached, and none takes that for an empty store.
    """

    location: str

    def names(self) -> list[str]:
        """The names in use, in any order. Some may have no version."""

    def versions(self, name: str) -> list[int]:
        """The published versions, in any order."""

    def size(self, name: str, version: int) -> int | None:
        """The bytes that a version takes, or None if it is not published."""

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file."""

    def publish(self, name: str, version: int, files: Mapping[str, bytes]) -> bool:
        """Make a version appear whole. Return False, and change nothing, if it exists."""

    def swap(self, path: str, *, old: bytes | None, new: bytes | None) -> bool:
        """Replace a file if it still holds `old`, and say whether it did. None is no file."""

    def remove(self, name: str, version: int) -> None:
        """Make a version disappear at once."""

    def check_writable(self, name: str) -> None:
        """Raise what publishing under `name` would raise, and change nothing."""

    def revisions(self, watched: Iterable[tuple[str, int]]) -> dict[str, Hashable]:
        """For each name, a token that is cheap to get, and changes when the name's files do.

        A change made by hand inside a version need only show if the version is `watched`.
        """
