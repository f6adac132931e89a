"""Finds, starts and ends the tonnage program, and turns what it says into exceptions and warnings."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

BAD_INPUT = 2
FINDINGS = 3
# The seconds that the program has to end by itself, and to end any policies that it started.
GRACE = 10


class TonnageError(RuntimeError):
    """Tonnage failed."""


class InputError(TonnageError, ValueError):
    """Tonnage refused its input."""


class TonnageWarning(UserWarning):
    """Tonnage gave a result, and says that something may be amiss."""


def find() -> str:
    bundled = Path(__file__).with_name("bin") / ("tonnage.exe" if os.name == "nt" else "tonnage")
    path = str(bundled) if bundled.exists() else shutil.which("tonnage")
    if path is None:
        raise TonnageError("the program tonnage is not on PATH: install it, or a wheel that brings it")
    return path


def environment() -> dict[str, str]:
    return {"TONNAGE_PYTHON": sys.executable, **os.environ}


def start(arguments: Sequence[str], stderr: int | IO[bytes]) -> subprocess.Popen[bytes]:
    # A session of its own keeps Ctrl-C in a notebook or at a prompt from ending environments that are at rest.
    return subprocess.Popen(
        [find(), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environment(),
        start_new_session=arguments[0] == "env",
    )


def end(process: subprocess.Popen[bytes]) -> None:
    try:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=GRACE)
    finally:
        process.kill()
        process.wait()


def judge(code: int, stderr: bytes) -> None:
    """Passes on what the program wrote to standard error, and raises its error if it failed."""
    failed, error = code not in (0, FINDINGS), []
    for line in stderr.decode(errors="replace").splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), TonnageWarning, stacklevel=outside())
        elif failed and line.startswith("tonnage: "):
            error.append(line.removeprefix("tonnage: "))
        elif not (failed and line.startswith("Run 'tonnage ")):
            print(line, file=sys.stderr)
    if failed:
        raise (InputError if code == BAD_INPUT and error else TonnageError)("\n".join(error) or f"tonnage ended with the code {code}")


def outside() -> int:
    """Returns the level of the stack at which the user's code called this package."""
    frame: Any = sys._getframe(1)
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("tonnage", "gymnasium"):
        frame, level = frame.f_back, level + 1
    return level


def run(arguments: Sequence[str], stdin: bytes) -> tuple[bytes, bool]:
    """Returns what a command printed, and whether it has findings."""
    with start(arguments, subprocess.PIPE) as process:
        try:
            stdout, stderr = process.communicate(stdin)
        except BaseException:
            end(process)
            raise
    judge(process.returncode, stderr)
    return stdout, process.returncode == FINDINGS


def main() -> None:
    """The console script of a wheel that brings the program."""
    command = [find(), *sys.argv[1:]]
    if os.name == "nt":  # There, exec would return to the prompt at once.
        sys.exit(subprocess.call(command, env=environment()))
    os.execve(command[0], command, environment())
