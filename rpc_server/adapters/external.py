"""A model that is kept in files, with a view over them in the warehouse."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence


class ExternalFile(ABC):
    """The file, or the folder of files, of one `external` model."""

    @property
    @abstractmethod
    def keeps_columns_when_empty(self) -> bool:
        """Whether a file with no rows keeps its columns.

        If not, it gets one row of nulls, which its view leaves out.
        """

    @abstractmethod
    def paths(self) -> list[str]:
        """Return the paths that a build writes. A folder's ends in a slash."""

    @abstractmethod
    def prepare(self) -> None:
        """Make the place ready for `write`."""

    @abstractmethod
    def write(self, query: str) -> str:
        """Return the statement that writes a query's rows."""

    @abstractmethod
    def view(self, columns: Sequence[str], has_placeholder: bool) -> str:
        """Return the query that reads the rows back."""
