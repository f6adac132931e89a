"""Reads what a command printed and saved into pandas frames."""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

# Ids such as 007 or NA must stay as they were given.
TEXT: dict[Hashable, str] = dict.fromkeys(["id", "vm", "host", "from", "to", "set", "policy", "baseline", "folder", "reason"], "str")


class Result(pd.DataFrame):
    """A command's main table. What is derived from it is a plain DataFrame."""

    _metadata = ["summary", "tables", "findings"]  # noqa: RUF012

    summary: dict[str, Any]
    """All that --json prints."""
    tables: dict[str, pd.DataFrame]
    """The other tables, by name. Those of runs have a column for the policy."""
    findings: bool
    """Whether the command left something undone, as its exit code 3 says."""


def make(frame: pd.DataFrame, summary: dict[str, Any], tables: dict[str, pd.DataFrame], findings: bool) -> Result:
    result = Result(frame)
    result.summary, result.tables, result.findings = summary, tables, findings
    return result


def table(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path, dtype=TEXT, keep_default_na=False, na_values=[""], float_precision="round_trip", low_memory=False)
    for name in TEXT.keys() & set(frame.columns):
        # The file has an apostrophe before what a spreadsheet would take for a formula.
        frame[name] = frame[name].str.replace(r"^'(\s*[=+@-])", r"\1", regex=True)
    return frame


def read(folder: Path) -> dict[str, pd.DataFrame]:
    return {path.stem: table(path) for path in sorted(folder.glob("*.csv"))}


def figures(run: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    row = {}
    for key, value in run.items():
        if isinstance(value, dict):
            row.update(figures(value, f"{prefix}{key}_"))
        elif isinstance(value, list) and key in ("accepted", "rejected", "placed", "unplaced"):
            row[prefix + key] = len(value)
        elif not isinstance(value, list) and key != "version":
            row[prefix + key] = value
    return row


def of_runs(summary: dict[str, Any], out: Path, findings: bool) -> Result:
    frame = pd.DataFrame(map(figures, summary.get("runs", [summary])))
    if "runs" in summary:
        index = table(out / "runs.csv")
        parts = [read(out / folder) for folder in index.pop("folder")]
        frame = frame.join(index.drop(columns=frame.columns, errors="ignore"))
    else:
        parts = [read(out)]
    tables: dict[str, list[pd.DataFrame]] = {}
    for policy, part in zip(frame["policy"], parts, strict=True):
        for name, rows in part.items():
            if "policy" not in rows:
                rows.insert(0, "policy", policy)
            tables.setdefault(name, []).append(rows)
    # A table without rows would blur the types of the others' columns.
    joined = {name: pd.concat([t for t in each if len(t)] or each[:1], ignore_index=True) for name, each in tables.items()}
    return make(frame, summary, joined, findings)


def of_fleets(summary: dict[str, Any], findings: bool) -> Result:
    return make(pd.DataFrame(summary["sizes"]), summary, {}, findings)


def of_sweep(summary: dict[str, Any], out: Path, findings: bool) -> Result:
    tables = read(out)
    return make(tables.pop("runs"), summary, tables, findings)


def of_plan(summary: dict[str, Any], findings: bool) -> Result:
    tables = {when: pd.DataFrame(summary[when]["hosts"]) for when in ("before", "after")}
    tables["blocked"] = pd.DataFrame(summary["blocked"] or {"vm": [], "reason": []})
    moves = pd.DataFrame(summary["moves"] or {name: [] for name in ("vm", "from", "to", "reason", "after")})
    return make(moves, summary, tables, findings)
