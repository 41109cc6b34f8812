"""Shows the judge a harmed step for each of its rules, so that none can pass everything."""

import unittest
from dataclasses import dataclass, field

import rules
from outcome import Outcome, Script

HALVES, WHOLE = ["0-7", "8-15"], ["0-15", "0-15"]


@dataclass
class Run:
    """One step: its tasks' masks, the GPUs that each can open, and what all of them have."""

    masks: list[str]
    gpus: list[str] = field(default_factory=list)
    variables: str = ""
    memory: str = "0 0"
    status: str = "0"
    messages: str = ""

    def outcome(self, options: str, cores: str) -> Outcome:
        command = "\n".join(["srun", *options.split(), "./app"])
        probes = ["\0".join(["", mask, self.memory, self.gpus[rank] if self.gpus else "",
                             f"SLURM_LOCALID={rank}", "SLURM_STEP_ID=0",
                             f"SLURM_WITNESS_COMMAND={command}", f"SLURM_WITNESS_CORES={cores}",
                             *self.variables.split()])
                  for rank, mask in enumerate(self.masks)]
        return Outcome(self.status, self.messages, probes)


def broken(mode: str, stock: Run, ours: Run, srun: str = "", job: str = "",
           cores: str = "0-7") -> set[str]:
    faults = rules.judge_mode(mode, Script("", f"#SBATCH {job}"), stock.outcome(srun, cores),
                              ours.outcome(srun, cores))
    return {fault.rule for fault in faults}


HARMED = [
    ("same_status", broken("auto", Run(WHOLE), Run(WHOLE, status="1"))),
    ("same_tasks", broken("auto", Run(WHOLE), Run(WHOLE[:1]))),
    ("silent", broken("safe", Run(WHOLE), Run(WHOLE, messages="bind-policy: n1: warning"))),
    ("same_gpus", broken("auto", Run(WHOLE, ["0 1", "0 1"]), Run(WHOLE, ["0", "0"]))),
    ("same_memory", broken("safe", Run(WHOLE), Run(WHOLE, memory="2 1"))),
    ("same_environment", broken("safe", Run(WHOLE), Run(WHOLE, variables="OMP_NUM_THREADS=4"))),
    ("only_trades", broken("safe", Run(WHOLE), Run(HALVES))),
    ("only_trades", broken("safe", Run(HALVES), Run(HALVES[::-1]))),
    ("best_trade", broken("safe", Run(HALVES, ["2", "0"]), Run(HALVES, ["2", "0"]))),
    ("users_binding", broken("auto", Run(["9", "1"]), Run(HALVES), "--cpu-bind=map_cpu:9,1")),
    ("own_cpus", broken("auto", Run(["0-7", "0-7"]), Run(HALVES), cores="0-3")),
    ("left_alone", broken("auto", Run(["0-15"]), Run(["0-7"]))),
    ("left_alone", broken("auto", Run(WHOLE), Run(WHOLE, variables="OMP_NUM_THREADS=4"), "--pty")),
    ("only_adds_threads", broken("auto", Run(WHOLE), Run(HALVES, variables="OMP_PLACES=cores"))),
    ("only_adds_threads", broken("auto", Run(WHOLE, variables="OMP_NUM_THREADS=2"),
                                 Run(HALVES, variables="OMP_NUM_THREADS=4"))),
    ("threads_fit", broken("auto", Run(WHOLE), Run(HALVES, variables="OMP_NUM_THREADS=9"))),
    ("enough_cpus", broken("auto", Run(["0-15"] * 3), Run(["0-3", "4-7", "8-15"]), job="-c5")),
    ("enough_cpus", broken("auto", Run(WHOLE), Run(HALVES), job="-c9")),
    ("no_new_sharing", broken("auto", Run(WHOLE), Run(["0-7", "0-7"]))),
    ("same_socket", broken("auto", Run(HALVES, ["0 2"] * 2), Run(HALVES[::-1], ["0 2"] * 2))),
    ("beside_gpus", broken("auto", Run(WHOLE, ["0", "2"]), Run(["0-3", "4-7"], ["0", "2"]))),
]


class Judge(unittest.TestCase):
    def test_each_harm_breaks_its_rule_and_no_other(self) -> None:
        for rule, found in HARMED:
            with self.subTest(rule):
                self.assertEqual(found, {rule})

    def test_every_rule_has_a_case(self) -> None:
        names = {rule.__name__ for some in rules.RULES.values() for rule in some}
        self.assertLessEqual(names, {rule for rule, _ in HARMED})

    def test_what_is_allowed_passes(self) -> None:
        traded = broken("safe", Run(HALVES, ["2", "0"]), Run(HALVES[::-1], ["2", "0"]))
        divided = broken("auto", Run(WHOLE), Run(HALVES, variables="OMP_NUM_THREADS=4"))
        self.assertEqual(traded | divided, set())

    def test_a_prediction_must_be_there_and_be_right(self) -> None:
        safe, auto = Run(WHOLE).outcome("", "0-7"), Run(HALVES).outcome("", "0-7")
        for step, masks, faults in (("0", HALVES, 0), ("0", WHOLE, 1), ("1", HALVES, 1)):
            safe.predicted = {step: masks}
            self.assertEqual(len(list(rules.judge_predictions(safe, auto))), faults)
