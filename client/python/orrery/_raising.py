"""Turns the reasons and warnings of the C++ side into those of `orrery.errors`."""

import inspect
import warnings
from collections.abc import Iterable

from . import errors
from .errors import Error, OrreryWarning

_REASONS: dict[type[Error], str] = {
    errors.NotFoundError: "WORLD_NOT_FOUND SYSTEM_NOT_FOUND",
    errors.EntityNotFoundError: "ENTITY_NOT_FOUND",
    errors.ComponentNotFoundError: "COMPONENT_NOT_FOUND UNKNOWN_COMPONENT",
    errors.AlreadyExistsError: "ALREADY_EXISTS",
    errors.StatementError: "SYNTAX INVALID_STATEMENT UNKNOWN_FIELD READ_ONLY",
    errors.InvalidValueError: "INVALID_VALUE INVALID_REQUEST",
    errors.EvaluationError: "ARITHMETIC",
    errors.CallFailedError: "CALL_FAILED",
    errors.SchemaError: "SCHEMA_MISMATCH KIND_MISMATCH",
    errors.ConstraintError: "CONSTRAINT_VIOLATED IN_USE",
    errors.RequireError: "REQUIRE_FAILED",
    errors.ConflictError: "CONFLICT LOCKED EPOCH_CHANGED",
    errors.LimitError: "LIMIT_EXCEEDED OUT_OF_MEMORY",
    errors.StoppedError: "DEADLINE_EXCEEDED CANCELLED CANCELLED_BY_ADMIN",
    errors.UnavailableError: "UNAVAILABLE",
    errors.OutcomeUnknownError: "OUTCOME_UNKNOWN",
    errors.AccessError: "UNAUTHENTICATED PERMISSION_DENIED",
    errors.StorageError: "DATA_LOSS UNSUPPORTED_FORMAT STORAGE_FAILED",
}
_CLASSES = {reason: kind for kind, reasons in _REASONS.items() for reason in reasons.split()}


def error_of(reason: str, message: str) -> Error:
    """The exception for a reason."""
    return _CLASSES.get(reason, Error)(message, reason)


def invalid(message: str) -> Error:
    """The exception for a value that doesn't fit."""
    return error_of("INVALID_VALUE", message)


RawWarning = tuple[str, str]
"""A warning's code and message."""


def warn(raw_warnings: Iterable[RawWarning]) -> None:
    """Gives each as a warning, at the line that called into this package."""
    for code, message in raw_warnings:
        level, frame = 1, inspect.currentframe()
        while frame is not None and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        warnings.warn(OrreryWarning(message, code), stacklevel=level)
