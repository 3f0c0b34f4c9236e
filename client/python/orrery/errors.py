"""What Orrery raises, and what it warns of."""

import inspect
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .table import Table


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


_REASONS: dict[type[Error], str] = {
    NotFoundError: "WORLD_NOT_FOUND SYSTEM_NOT_FOUND",
    EntityNotFoundError: "ENTITY_NOT_FOUND",
    ComponentNotFoundError: "COMPONENT_NOT_FOUND UNKNOWN_COMPONENT",
    AlreadyExistsError: "ALREADY_EXISTS",
    StatementError: "SYNTAX INVALID_STATEMENT UNKNOWN_FIELD READ_ONLY",
    InvalidValueError: "INVALID_VALUE INVALID_REQUEST",
    EvaluationError: "ARITHMETIC CALL_FAILED",
    SchemaError: "SCHEMA_MISMATCH KIND_MISMATCH",
    ConstraintError: "CONSTRAINT_VIOLATED IN_USE",
    RequireError: "REQUIRE_FAILED",
    ConflictError: "CONFLICT LOCKED EPOCH_CHANGED",
    LimitError: "LIMIT_EXCEEDED OUT_OF_MEMORY",
    StoppedError: "DEADLINE_EXCEEDED CANCELLED CANCELLED_BY_ADMIN",
    UnavailableError: "UNAVAILABLE",
    OutcomeUnknownError: "OUTCOME_UNKNOWN",
    AccessError: "UNAUTHENTICATED PERMISSION_DENIED",
    StorageError: "DATA_LOSS UNSUPPORTED_FORMAT STORAGE_FAILED",
}
_CLASSES = {reason: kind for kind, reasons in _REASONS.items() for reason in reasons.split()}


def error_of(reason: str, message: str) -> Error:
    """The exception for a reason."""
    return _CLASSES.get(reason, Error)(message, reason)


def invalid(message: str) -> Error:
    """The exception for a value that doesn't fit."""
    return error_of("INVALID_VALUE", message)


class OrreryWarning(UserWarning):
    """Something is legal, but probably not what was meant. `code` says which sort."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


Doubt = tuple[str, str]
"""A warning's code and message."""


def warn(doubts: Iterable[Doubt]) -> None:
    """Gives each as a warning, at the line that called into this package."""
    for code, message in doubts:
        level, frame = 1, inspect.currentframe()
        while frame is not None and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        warnings.warn(OrreryWarning(message, code), stacklevel=level)
