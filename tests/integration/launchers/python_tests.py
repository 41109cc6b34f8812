"""The Python package, judged by the command and by the kernel. python.bats runs these."""
import doctest
import json
import multiprocessing
import os
import subprocess
import threading
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Callable, Set
from unittest import mock

import libbind

GPU_NODE = Path(os.environ["BUILD_DIR"], "tests/fixtures/small-gpu.xml")
ALL = os.sched_getaffinity(0)


def command(*arguments: object) -> str:
    done = subprocess.run(["bind-policy", *map(str, arguments)], capture_output=True, text=True)
    return done.stdout + done.stderr


def in_child(function: Callable[[], Any]) -> Any:
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function).result()


class Planning(unittest.TestCase):
    def test_the_example_in_the_docstring(self) -> None:
        result = doctest.testmod(libbind)
        self.assertEqual((result.failed, result.attempted), (0, 3))

    def test_a_plan_is_the_commands(self) -> None:
        options = ("-n", 4, "-c", 2, "--topology", GPU_NODE, "--gpus", "1-2", "--contexts", 2)
        plan = libbind.plan("gpu=split,mem=bind", 4, topology=GPU_NODE, cpus_per_task=2,
                            gpus=[1, 2], contexts=2)
        self.assertEqual(plan.table, command("plan", *options, "gpu=split,mem=bind"))
        theirs = json.loads(command("plan", "--json", *options, "gpu=split,mem=bind"))
        self.assertEqual([(task.env, list(task.gpus)) for task in plan.tasks],
                         [(task["env"], task["gpus"]) for task in theirs["tasks"]])
        self.assertEqual((plan.tasks[0].cpus, plan.tasks[3].memory_nodes), ((0, 8), (1,)))

    def test_the_environment_stands_for_the_jobs(self) -> None:
        def changes(**env: str) -> Any:
            return libbind.plan(tasks=2, topology="core:4 pu:1", env=env).tasks[0].env

        self.assertEqual(changes()["OMP_NUM_THREADS"], "2")
        self.assertEqual(changes(OMP_NUM_THREADS="1", ODD="\udcff"), {})

    def test_errors_have_the_librarys_message(self) -> None:
        with self.assertRaises(libbind.InvalidError) as wrong:
            libbind.plan("thread=2")
        self.assertEqual(f"bind-policy: {wrong.exception}\n", command("plan", "thread=2"))
        with self.assertRaisesRegex(libbind.UnmetError, "contexts"):
            libbind.plan("endpoints=3", 2, topology="core:4 pu:1", contexts=4)

    def test_no_argument_is_cut_short(self) -> None:
        for arguments in ({"tasks": -1}, {"tasks": 2**32 + 1}, {"tasks": "2"}, {"tasks": 0},
                          {"policy": "auto\0off"}, {"gpus": 4}, {"cpus": "x"}):
            with self.subTest(arguments), self.assertRaises(libbind.InvalidError):
                libbind.plan(topology="core:4 pu:1", **arguments)


def bind_with_a_thread() -> Any:
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    task = libbind.bind("mem=bind", rank=1, tasks=2)
    bound = os.sched_getaffinity(0), os.sched_getaffinity(thread.native_id), command("show")
    libbind.bind("off")
    freed = os.sched_getaffinity(thread.native_id)
    done.set()
    return task, bound, freed


def bind_again_and_again() -> Any:
    masks = []
    for rank in (1, 0):
        libbind.bind(rank=rank, tasks=2)
        masks.append(os.sched_getaffinity(0))
    try:
        libbind.bind(rank=2, tasks=2)
    except libbind.InvalidError as error:
        masks.append(os.sched_getaffinity(0))
        message = str(error)
    libbind.bind("off")
    return masks, message, os.environ.get("OMP_NUM_THREADS")


def bind_and_meet(barrier: Any, arguments: Any) -> Set[int]:
    libbind.bind(*arguments)
    barrier.wait(120)
    return os.sched_getaffinity(0)


class Binding(unittest.TestCase):
    halves = [set(task.cpus) for task in libbind.plan(tasks=2).tasks]

    def test_every_thread_is_bound_and_children_get_the_variables(self) -> None:
        task, (own, threads, shown), _ = in_child(bind_with_a_thread)
        self.assertEqual([set(task.cpus), own, threads], [self.halves[1]] * 3)
        self.assertRegex(shown, f"mem=bind .*OMP_NUM_THREADS={task.threads}")

    def test_off_frees_every_thread(self) -> None:
        self.assertEqual(in_child(bind_with_a_thread)[2], ALL)

    def test_a_second_call_replaces_the_first(self) -> None:
        masks, message, threads = in_child(bind_again_and_again)
        self.assertEqual(masks, [self.halves[1], self.halves[0], self.halves[0]])
        self.assertIn("give the node's count with tasks=N", message)
        self.assertIsNone(threads)

    def test_a_process_with_no_launcher_is_asked_for_its_rank(self) -> None:
        with self.assertRaisesRegex(libbind.InvalidError, "give rank=N"):
            libbind.bind(tasks=2)
        self.assertEqual(os.sched_getaffinity(0), ALL)

    def test_workers_keep_apart_whatever_launcher_started_their_parent(self) -> None:
        launcher = dict(LOCAL_RANK="0", RANK="0", LOCAL_WORLD_SIZE="2")
        for method, arguments in (("fork", ("auto", None, 2)), ("spawn", ("auto", None, 2)),
                                  ("fork", ("threads=1",))):
            context = multiprocessing.get_context(method)
            with self.subTest((method, arguments)), mock.patch.dict(os.environ, launcher), \
                    context.Manager() as manager, context.Pool(2) as pool:
                first, second = pool.starmap(bind_and_meet, [(manager.Barrier(2), arguments)] * 2)
                self.assertFalse(first & second)


if __name__ == "__main__":
    unittest.main()
