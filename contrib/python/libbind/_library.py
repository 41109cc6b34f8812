"""The shared library's functions, with its errors raised as exceptions."""
import ctypes
import os
from ctypes import POINTER, c_char_p, c_int, c_uint, c_void_p
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, Optional


class Error(Exception):
    """A failure, with the library's message."""


class UnmetError(Error):
    """A sound request that this node or step cannot meet."""


class InvalidError(Error, ValueError):
    """A wrong call, policy or topology, or a number past a limit."""


# A wheel has its own copy. A distribution's package uses the system's.
_own = Path(__file__).with_name("libbind.so.0")
_library = ctypes.CDLL(str(_own) if _own.exists() else _own.name)


def _plain(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function: Callable[..., Any] = ctypes.CFUNCTYPE(result, *arguments)(
        ("libbind_" + name, _library))
    return function


def _failing(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """For a function whose last argument receives an error."""
    function = _plain(name, result, *arguments, POINTER(c_void_p))

    def call(*values: Any) -> Any:
        error = c_void_p()
        returned = function(*values, ctypes.byref(error))
        if error:
            exception = exception_for(error)
            _error_free(error)
            raise exception
        return returned

    return call


def exception_for(error: Any) -> Error:
    kind = {1: UnmetError, 2: InvalidError}.get(_error_code(error), Error)
    return kind(os.fsdecode(_error_message(error)))


def text(value: object) -> Optional[bytes]:
    """Returns a value as the library takes it. None means "not given"."""
    if value is None:
        return None
    encoded = os.fsencode(value if isinstance(value, (bytes, os.PathLike)) else str(value))
    if b"\0" in encoded:
        raise InvalidError(f"{value!r} has a NUL in it")
    return encoded


def number(name: str, value: int) -> int:
    """ctypes would wrap one that is out of range."""
    if not isinstance(value, int) or not 0 <= value < 1 << 32:
        raise InvalidError(f"{name}= needs a whole number within the limits, not {value!r}")
    return value


def strings(values: Iterable[str]) -> Any:
    encoded = [text(value) for value in values]
    return (c_char_p * (len(encoded) + 1))(*encoded, None)


def take_text(address: int) -> str:
    """Copies and frees a string that the library returned."""
    copy = os.fsdecode(ctypes.string_at(address))
    _free(address)
    return copy


def take_environment(address: int) -> Dict[str, str]:
    """Likewise for a list of NAME=VALUE."""
    environment = {}
    for entry in ctypes.cast(address, POINTER(c_char_p)):  # type: ignore
        if entry is None:
            break
        name, _, value = os.fsdecode(entry).partition("=")
        environment[name] = value
    _free(address)
    return environment


# The header's constants
STEP_CPUS, STEP_GPUS = 0, 2
STEP_CPUS_PER_TASK = 0
LAUNCH_STEP_POLICY = 1
SELF_TASK, SELF_TASKS, SELF_CPUS_PER_TASK, SELF_CPUS, SELF_NAME = range(5)
VERDICT_BIND, VERDICT_LEAVE, VERDICT_REFUSE = range(3)
POLICY_VERBOSE = 2

_free = _plain("free", None, c_void_p)
_error_code = _plain("error_code", c_int, c_void_p)
_error_message = _plain("error_message", c_char_p, c_void_p)
_error_free = _plain("error_free", None, c_void_p)
version = _plain("version", c_char_p)

policy_parse = _failing("policy_parse", c_void_p, c_void_p, c_char_p)
policy_flags = _plain("policy_flags", c_uint, c_void_p)
policy_free = _plain("policy_free", None, c_void_p)

node_discover = _failing("node_discover", c_void_p, c_char_p)
node_load = _failing("node_load", c_void_p, c_char_p)
node_set_contexts = _failing("node_set_contexts", c_int, c_void_p, POINTER(c_uint), c_uint)
node_free = _plain("node_free", None, c_void_p)

step_new = _failing("step_new", c_void_p, c_uint)
step_inherit = _failing("step_inherit", c_int, c_void_p)
step_set_text = _failing("step_set_text", c_int, c_void_p, c_int, c_char_p)
step_set_number = _failing("step_set_number", c_int, c_void_p, c_int, c_uint)
step_set_environment = _failing("step_set_environment", c_int, c_void_p, POINTER(c_char_p))
step_free = _plain("step_free", None, c_void_p)

plan_new = _failing("plan_new", c_void_p, c_void_p, c_void_p, c_void_p)
plan_apply_to = _failing("plan_apply_to", c_int, c_void_p, c_uint, c_int)
plan_environment = _failing("plan_environment", c_void_p, c_void_p, c_uint)
plan_json = _failing("plan_json", c_void_p, c_void_p)
plan_table = _failing("plan_table", c_void_p, c_void_p)
plan_free = _plain("plan_free", None, c_void_p)

launch_new = _failing("launch_new", c_void_p, c_void_p)
launch_set = _failing("launch_set", c_int, c_void_p, c_int, c_char_p)
launch_policy = _plain("launch_policy", c_void_p, c_void_p)
launch_plan = _plain("launch_plan", c_void_p, c_void_p)
launch_error = _plain("launch_error", c_void_p, c_void_p)
launch_free = _plain("launch_free", None, c_void_p)

self_new = _failing("self_new", c_void_p)
self_set = _failing("self_set", c_int, c_void_p, c_int, c_char_p, c_char_p)
self_decide = _plain("self_decide", c_int, c_void_p, c_void_p)
self_task = _plain("self_task", c_uint, c_void_p)
self_message = _plain("self_message", c_char_p, c_void_p, c_uint)
self_free = _plain("self_free", None, c_void_p)
