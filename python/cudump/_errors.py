"""The module's exceptions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class Error(Exception):
    """An input cannot be read in full, or nothing in it matches.

    Attributes:
        messages: One for each fault, as the command words them.
        partial: What the call would have returned for the parts that could be read.
    """

    __module__ = "cudump"

    def __init__(self, messages: Sequence[str], partial: Any = None) -> None:
        super().__init__(list(messages))
        self.messages = list(messages)
        self.partial = partial

    def __str__(self) -> str:
        return "\n".join(self.messages)

    def __reduce__(self) -> tuple[Any, ...]:
        # A partial result may hold an open file, which cannot go to another process.
        return type(self), (self.messages,)


class UsageError(Error, ValueError):
    """An argument makes no sense, such as the name of a GPU that there is not."""

    __module__ = "cudump"


def whole(value: T, messages: Sequence[str]) -> T:
    if messages:
        raise Error(messages, value)
    return value


@contextmanager
def checked_arguments() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UsageError([str(error)]) from None
