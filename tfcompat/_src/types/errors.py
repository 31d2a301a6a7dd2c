"""TensorFlow's exception classes and status codes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from google.protobuf.message import Message

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OperatorNotAllowedInGraphError(TypeError):
    """A symbolic tensor was used where Python needs its value."""


class InaccessibleTensorError(ValueError):
    """A tensor was used outside the function graph that made it."""


class OpError(Exception):
    """An op failed as it ran. `op` and `node_def` are None where there is no graph node."""

    _code = UNKNOWN
    is_our_fault = False  # a bug in a kernel, which nothing may skip as if it were bad data

    def __init__(self, node_def: Message | None, op: Any, message: str, *args: Any) -> None:
        super().__init__()
        self._node_def, self._op, self._message = node_def, op, message
        rest = list(args)
        self._error_code = rest.pop(0) if rest and isinstance(rest[0], int) else self._code
        self.experimental_payloads = rest[0] if rest else {}

    @property
    def message(self) -> str:
        return self._message

    @property
    def op(self) -> Any:
        return self._op

    @property
    def node_def(self) -> Message | None:
        if self._node_def is None and self._op is not None:
            return self._op.node_def
        return self._node_def

    @property
    def error_code(self) -> int:
        return self._error_code

    def __reduce__(self) -> tuple[Any, ...]:
        # The op holds its whole graph, which does not pickle.
        return type(self), (None, None, self._message, self._error_code)

    def __str__(self) -> str:
        return str(self._message)


class CancelledError(OpError):
    """The operation was cancelled."""

    _code = CANCELLED


class UnknownError(OpError):
    """An error that fits no other class."""

    _code = UNKNOWN


class InvalidArgumentError(OpError):
    """An op got a value, shape or attribute that it cannot take."""

    _code = INVALID_ARGUMENT


class DeadlineExceededError(OpError):
    """Time ran out."""

    _code = DEADLINE_EXCEEDED


class NotFoundError(OpError):
    """A file, key or resource does not exist."""

    _code = NOT_FOUND


class AlreadyExistsError(OpError):
    """Something to be created exists already."""

    _code = ALREADY_EXISTS


class PermissionDeniedError(OpError):
    """The caller may not do this."""

    _code = PERMISSION_DENIED


class ResourceExhaustedError(OpError):
    """Memory or disk ran out."""

    _code = RESOURCE_EXHAUSTED


class FailedPreconditionError(OpError):
    """The state is wrong for this op, as with an uninitialized variable."""

    _code = FAILED_PRECONDITION


class AbortedError(OpError):
    """A concurrent action stopped the operation."""

    _code = ABORTED


class OutOfRangeError(OpError):
    """The input has ended."""

    _code = OUT_OF_RANGE


class UnimplementedError(OpError):
    """The op does not support this case."""

    _code = UNIMPLEMENTED


class InternalError(OpError):
    """An invariant is broken."""

    _code = INTERNAL


class UnavailableError(OpError):
    """A peer cannot be reached."""

    _code = UNAVAILABLE


class DataLossError(OpError):
    """A file is cut short or corrupt."""

    _code = DATA_LOSS


class UnauthenticatedError(OpError):
    """Credentials are missing."""

    _code = UNAUTHENTICATED


_BY_CODE = {error._code: error for error in OpError.__subclasses__()}


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    """The subclass of OpError for a status code; KeyError for OK or an unknown code."""
    return _BY_CODE[error_code]


def error_code_from_exception_type(cls: type[OpError]) -> int:
    """The status code of a subclass of OpError."""
    return cls._code
