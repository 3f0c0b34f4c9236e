"""What Orrery raises, and what it warns of."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._table import Table

__all__ = [
    "AccessError", "AlreadyExistsError", "CallFailedError", "ComponentNotFoundError",
    "ConflictError", "ConstraintError", "EntityNotFoundError", "Error", "EvaluationError",
    "InvalidValueError", "LimitError", "NotFoundError", "OrreryWarning", "OutcomeUnknownError",
    "RequireError", "SchemaError", "StatementError", "StoppedError", "StorageError",
    "UnavailableError",
]


class Error(Exception):
    """A call failed. Its message points at the place, and `reason` is as the protocol spells it."""

    collected: "Table | None" = None
    """If it ended a `run`, the rows of the ticks before."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[0])


class NotFoundError(Error, LookupError):
    """There is no such world or system, or as a subclass says."""


class EntityNotFoundError(NotFoundError):
    """The handle is dead, or no entity has the name."""


class ComponentNotFoundError(NotFoundError):
    """The entity lacks the component, or the world has no such type."""


class AlreadyExistsError(Error):
    """The name is taken, or the entity has the component."""


class StatementError(Error):
    """A statement can't be parsed, has no meaning, or writes where it may only read."""


class InvalidValueError(Error, ValueError):
    """A value doesn't fit where it should go."""


class EvaluationError(Error, ArithmeticError):
    """An integer overflowed or was divided by zero, or an index was out of range."""


class CallFailedError(Error):
    """A player's call failed, for a cause that only the server's log tells."""


class SchemaError(Error):
    """A class, a column or an entity disagrees with the world's types."""


class ConstraintError(Error):
    """A write is against an index, a check or a ref, or something else depends on its target."""


class RequireError(ConstraintError):
    """A REQUIRE statement did not hold."""


class ConflictError(Error):
    """The world has changed, or is in the middle of something else."""


class LimitError(Error):
    """Memory ran out, or another limit was reached."""


class StoppedError(Error):
    """The timeout passed, or the call was cancelled. It left no trace."""


class UnavailableError(Error):
    """The server can't be reached."""


class OutcomeUnknownError(Error):
    """A write was sent, and may or may not have been applied."""


class AccessError(Error):
    """The token is unknown, or lacks the role."""


class StorageError(Error):
    """A file can't be read or written, is damaged, or is from a newer release."""


class OrreryWarning(UserWarning):
    """Something is legal, but probably not what was meant. `code` says which sort."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code
