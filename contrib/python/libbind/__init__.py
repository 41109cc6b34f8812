"""Plans and applies the binding of tasks. bind-policy(7) has the words of a policy.

    >>> import libbind
    >>> plan = libbind.plan("threads=2", tasks=2, topology="pack:2 [numa] core:4 pu:1", env={})
    >>> [task.cpus for task in plan.tasks]
    [(0, 1), (4, 5)]
"""
from . import _library
from ._bind import bind
from ._library import Error, InvalidError, UnmetError
from ._plan import Plan, Task, plan

__all__ = ["Error", "InvalidError", "Plan", "Task", "UnmetError", "bind", "plan"]
__version__: str = _library.version().decode()
