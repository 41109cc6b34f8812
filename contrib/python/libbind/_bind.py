"""Binds the calling process."""
import multiprocessing
import os
import sys
import threading
import warnings
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Optional, Set

from . import _library as c
from ._plan import Numbers, Task, read_json, read_task, write_list


@dataclass
class _Binding:
    claim: ExitStack  # closing it ends the claim
    before: Set[int]
    after: Set[int]


_binding: Optional[_Binding] = None
_lock = threading.Lock()


def _forget() -> None:
    """In a forked child, the claim is still the parent's."""
    global _binding, _lock
    _binding, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_forget)


def _move_threads(source: Set[int], target: Set[int]) -> None:
    """Moves the threads that have one mask to another."""
    for thread in map(int, os.listdir("/proc/self/task")):
        with suppress(ProcessLookupError):
            if os.sched_getaffinity(thread) == source:
                os.sched_setaffinity(thread, target)


def _show_messages(caller: int, launch: int) -> None:
    for line in takewhile(bool, (c.self_message(caller, index) for index in count())):
        if c.policy_flags(c.launch_policy(launch)) & c.POLICY_VERBOSE:
            print(os.fsdecode(line), file=sys.stderr)
        else:
            warnings.warn(os.fsdecode(line).replace("warning: ", "", 1), RuntimeWarning, 4)


def _decide_and_apply(caller: int, launch: int) -> Optional[Task]:
    verdict = c.self_decide(caller, launch)
    if verdict == c.VERDICT_REFUSE:
        raise c.exception_for(c.launch_error(launch))
    _show_messages(caller, launch)
    if verdict == c.VERDICT_LEAVE:
        return None

    made, task = c.launch_plan(launch), c.self_task(caller)
    environment = c.take_environment(c.plan_environment(made, task))
    c.plan_apply_to(made, task, 0)
    if "libbind-mux" in environment.get("LD_PRELOAD", "") and \
            "libbind-mux" not in Path("/proc/self/maps").read_text(errors="replace"):
        warnings.warn("streams= cannot load the multiplexer into a running process; start this one "
                      "with bind-policy exec", RuntimeWarning, 3)
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in environment.items() if name})
    return read_task(read_json(made)["tasks"][task])


def bind(policy: str = "auto", rank: Optional[int] = None, tasks: Optional[int] = None, *,
         cpus_per_task: Optional[int] = None,
         cpus: Optional[Numbers] = None,
         name: Optional[str] = None) -> Optional[Task]:
    """Binds this process and all its threads as task `rank` of the node's `tasks`.

    It does what `bind-policy exec` does, sets the plan's variables in os.environ, and returns the
    task's part of the plan; `off` may return None. Numbers that are not given come from the
    launcher. A worker of multiprocessing takes a number below `tasks` that no other worker has.

    Call it before importing what reads those variables, such as NumPy or MPI. The memory policy
    holds for the calling thread and for threads that it starts. A second call replaces the first,
    though `off` and `safe` leave the memory policy as it is.
    """
    global _binding
    number: object = rank
    parent = multiprocessing.parent_process()
    # A worker inherits the launcher's numbers, which are its parent's.
    if rank is None and parent is not None:
        number = "any"
        name = name or f"workers-{parent.pid}"

    with _lock, ExitStack() as stack:
        launch = c.launch_new(None)
        stack.callback(c.launch_free, launch)
        c.launch_set(launch, c.LAUNCH_STEP_POLICY, c.text(policy))
        caller = c.self_new()
        stack.callback(c.self_free, caller)
        for part, option, value in ((c.SELF_TASK, b"rank=", number),
                                    (c.SELF_TASKS, b"tasks=", tasks),
                                    (c.SELF_CPUS_PER_TASK, b"cpus_per_task=", cpus_per_task),
                                    (c.SELF_CPUS, b"cpus=", write_list(cpus)),
                                    (c.SELF_NAME, b"name=", name)):
            c.self_set(caller, part, option, c.text(value))

        # The step's CPUs are those that the process had before we narrowed them.
        found = os.sched_getaffinity(0)
        before = _binding.before if _binding and _binding.after == found else found
        if _binding:
            _binding.claim.close()
        os.sched_setaffinity(0, before)
        try:
            task = _decide_and_apply(caller, launch)
        except BaseException:
            os.sched_setaffinity(0, found)
            raise
        # A policy that keeps masks has left the other threads with the earlier call's.
        if before != found:
            _move_threads(found, os.sched_getaffinity(0))
        _binding = _Binding(stack.pop_all(), before, os.sched_getaffinity(0))
    return task
