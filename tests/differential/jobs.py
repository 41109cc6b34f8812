"""Runs a job script in the cluster that `site` started, as an ordinary user, in each mode."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from outcome import Outcome, Script

SITE = Path("/tmp/site")
RECORDS = SITE / "records"
SECONDS = 300
WITNESS = f"required {SITE}/witness.so\n"
PLUGSTACKS = {
    "stock": WITNESS,
    "safe": f"{WITNESS}required {SITE}/bind_policy.so default=safe record={RECORDS}\n",
    "auto": f"{WITNESS}required {SITE}/bind_policy.so default=auto\n",
}

# Each srun and each slurmstepd reads plugstack.conf anew, so a job can change it between steps.
# SLURM_IMMEDIATE ends the wait for a step that can never start.
WRAPPER = """#!/bin/bash
export SLURM_IMMEDIATE=30
for mode in {modes}; do
    echo "$(< $mode.conf)" > {plugstack}
    mkdir seen
    (source ./script) &> $mode.messages
    status=$?
    ./app
    mv seen $mode.seen
    echo $status > $mode.status
done
"""


def call(*command: str) -> subprocess.CompletedProcess[str]:
    environment = {name: os.environ[name] for name in ("PATH", "SLURM_CONF")}
    return subprocess.run(command, cwd=SITE, env=environment, text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def as_user(*command: str) -> subprocess.CompletedProcess[str]:
    return call("setpriv", "--reuid=tester", "--regid=tester", "--clear-groups",
                "timeout", str(SECONDS), *command)


def cancel_jobs(name: str) -> None:
    while call("squeue", "--noheader", f"--name={name}").stdout:
        call("scancel", f"--name={name}")


def submit(script: Script, modes: list[str]) -> str:
    """Runs one job, which runs the script in each mode. Returns what its submission said."""
    plugstack = Path(os.environ["CLUSTER_DIR"], "plugstack.conf")
    plugstack.chmod(0o666)
    plugstack.write_text(PLUGSTACKS[modes[-1]])
    (SITE / "wrapper").write_text(WRAPPER.format(modes=" ".join(modes), plugstack=plugstack))
    options = ["--quiet", *script.options, "--job-name=compared"]
    if script.header("# submit:") == ["salloc"]:
        submitted = as_user("salloc", *options, "bash", "wrapper")
    else:
        submitted = as_user("sbatch", *options, "--output=/dev/null", "wrapper")
        deadline = time.monotonic() + SECONDS
        while (submitted.returncode == 0 and not (SITE / f"{modes[-1]}.status").exists()
               and time.monotonic() < deadline):
            time.sleep(0.5)
    cancel_jobs("compared")
    return submitted.stdout


def predictions(job: str) -> dict[str, list[str]]:
    """Asks `bind-policy report` for the masks that `auto` would give each step."""
    report = call("./bind-policy", "report", "--json", f"--job={job}", str(RECORDS))
    steps = json.loads(report.stdout)["steps"] if report.returncode == 0 else []
    return {str(step["step"]): step.get("would", step)["after"] for step in steps}


def collect(mode: str, said: str) -> Outcome:
    status, messages = SITE / f"{mode}.status", SITE / f"{mode}.messages"
    if not status.exists():
        return Outcome("unfinished", said + (messages.read_text() if messages.exists() else ""))
    outcome = Outcome(status.read_text().strip(), said + messages.read_text(),
                      [path.read_text() for path in (SITE / f"{mode}.seen").iterdir()])
    if mode == "safe":
        outcome.predicted = predictions(outcome.steps()[0].variable("SLURM_JOB_ID"))
    return outcome


def clear() -> None:
    for path in SITE.glob("*seen"):
        shutil.rmtree(path)
    for path in [*SITE.glob("*.status"), *SITE.glob("*.messages"), RECORDS]:
        path.unlink(missing_ok=True)


def run(script: Script, separate_jobs: bool) -> dict[str, Outcome]:
    """One job for all the modes takes half as long. It is submitted under `auto`, so it cannot show
    what the plugin does to sbatch, salloc or the batch step."""
    clear()
    (SITE / "script").write_text(script.text)
    for mode, text in PLUGSTACKS.items():
        (SITE / f"{mode}.conf").write_text(text)
    neighbour = script.header("# neighbour:")
    if neighbour:
        as_user("salloc", "--no-shell", "--job-name=neighbour", *neighbour).check_returncode()
    outcomes = {}
    for modes in [[mode] for mode in PLUGSTACKS] if separate_jobs else [list(PLUGSTACKS)]:
        said = submit(script, modes)
        outcomes.update({mode: collect(mode, said) for mode in modes})
    if neighbour:
        cancel_jobs("neighbour")
    return outcomes
