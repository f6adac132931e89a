"""A function for each command. Further keywords are its flags: max_moves=5 is --max-moves 5."""

from __future__ import annotations

import json
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _program
from ._inputs import Document, File, Inputs, Table

if TYPE_CHECKING:
    from .result import Result

Policies: TypeAlias = "File | Sequence[File] | None"


def simulate(scenario: Document, policy: File | None = None, **flags: Any) -> Result:
    """Runs a scenario under one policy, and returns its figures in one row."""
    return perform("simulate", scenario, {"policy": policy, **flags})


def compare(scenario: Document, policy: Policies = None, **flags: Any) -> Result:
    """Runs a scenario under several policies, and returns a row of figures for each."""
    return perform("compare", scenario, {"policy": policy, **flags})


def admit(requests: Table, policy: Policies = None, **flags: Any) -> Result:
    """Decides which reservations to accept, given hosts or machines, and returns a row for each policy."""
    return perform("admit", requests, {"policy": policy, **flags})


def place(requests: Table, policy: Policies = None, *, hosts: Table, **flags: Any) -> Result:
    """Gives each request a host, and returns a row for each policy."""
    return perform("place", requests, {"policy": policy, "hosts": hosts, **flags})


def schedule(jobs: Table, policy: Policies = None, **flags: Any) -> Result:
    """Decides when each job starts, and returns a row for each policy."""
    return perform("schedule", jobs, {"policy": policy, **flags})


def plan(snapshot: Document, **flags: Any) -> Result:
    """Plans for a cluster, and returns a row for each move. It changes nothing."""
    return perform("plan", snapshot, flags)


def sweep(study: Document, out: File | None = None, **flags: Any) -> Result:
    """Runs a scenario over many settings, policies and seeds, and returns a row for each run.

    During the call a dict lies in the working folder, where its paths start. With out, its frames are kept there, under frames.
    """
    if not isinstance(study, Mapping):
        return perform("sweep", study, {"out": out, **flags})
    # A sweep resumes only from files of the same names.
    name = uuid.uuid5(uuid.NAMESPACE_URL, str(Path(out))) if out else uuid.uuid4()
    inputs = Inputs(".", f".tonnage-{name.hex[:12]}-", Inputs(Path(out, "frames")) if out else None)
    try:
        if isinstance(study.get("scenario"), Mapping):
            study = {**study, "scenario": inputs.file(inputs.json(study["scenario"]), ".json")}
        return perform("sweep", inputs.file(inputs.json(study), ".json"), {"out": out, **flags})
    finally:
        for path in inputs.written:
            path.unlink(missing_ok=True)


def perform(command: str, source: Document | Table, flags: dict[str, Any]) -> Result:
    from . import result  # The environments work without pandas.

    with tempfile.TemporaryDirectory(prefix="tonnage-") as scratch:
        inputs = Inputs(scratch)
        fleets = any(".." in str(flags.get(name)) for name in ("machines", "fleet"))
        if command != "plan" and not fleets:
            flags["out"] = flags.get("out") or Path(scratch, "out")
        argument, stdin = inputs.source(source)
        printed, findings = _program.run([command, *inputs.flags(flags), "--json", "--", argument], stdin)
        summary = json.loads(printed)
        if command == "plan" or fleets:
            return (result.of_fleets if fleets else result.of_plan)(summary, findings)
        return (result.of_sweep if command == "sweep" else result.of_runs)(summary, Path(flags["out"]), findings)
