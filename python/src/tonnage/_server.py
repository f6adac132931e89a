"""One `tonnage env` process. internal/gym/serve.go describes its frames."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import weakref
from typing import IO, Any, NoReturn, cast

import numpy as np
from gymnasium.error import ClosedEnvironmentError
from numpy.typing import NDArray

from . import _program
from ._inputs import Inputs

PROTOCOL = 1
SEED, RESET, KEEP = -1, -2, -3


class Server:
    """Fill in orders and seeds, and exchange them for rewards, observations and masks. All of these are reused."""

    def __init__(self, decider: str, count: int, scenario: Any, flags: dict[str, Any]) -> None:
        scratch = tempfile.mkdtemp(prefix="tonnage-")
        inputs, first_line = Inputs(scratch), b""
        try:
            if scenario is not None:
                flags["scenario"], first_line = inputs.source(scenario)
            arguments = ["env", *inputs.flags(flags), f"--envs={count}", "--", decider]
            # A pipe that nobody reads would fill up.
            with open(os.path.join(scratch, "stderr"), "ab") as stderr:
                self.process = _program.start(arguments, stderr)
        except BaseException:
            shutil.rmtree(scratch)
            raise
        self.stderr = open(stderr.name, "rb")  # noqa: SIM115
        self.owner = os.getpid()
        self.close = weakref.finalize(self, end, self.owner, self.process, self.stderr, scratch)
        self.stdin, self.stdout = cast(IO[bytes], self.process.stdin), cast(Any, self.process.stdout)
        self.frame = bytearray(4)
        hello = self.talk(first_line)
        if hello["protocol"] != PROTOCOL:
            self.close()
            raise _program.TonnageError(f"{_program.find()} and this package are of different releases")
        self.columns: list[str] = hello["columns"]
        self.shape: tuple[int, int] = hello["rows"], len(self.columns)

        self.request = bytearray(16 * count)
        self.orders: NDArray[np.int64] = np.frombuffer(self.request, "<i8", count)
        self.seeds: NDArray[np.uint64] = np.frombuffer(self.request, "<u8", count, 8 * count)
        body = np.dtype(
            [("rewards", "<f8", (count,)), ("observations", "<f4", (count, *self.shape)), ("masks", "i1", (count, self.shape[0]))]
        )
        self.frame = bytearray(4 + body.itemsize)
        parts = np.frombuffer(self.frame, body, 1, 4)
        self.rewards: NDArray[np.float64] = parts["rewards"][0]
        self.observations: NDArray[np.float32] = parts["observations"][0]
        self.masks: NDArray[np.int8] = parts["masks"][0]

    def exchange(self) -> list[tuple[int, dict[str, Any]]]:
        """Returns the info of each environment in which an episode began or, if it has figures, ended."""
        infos = []
        for news in self.talk(self.request) or ():
            info = {"seed": news["seed"], **news.get("about", {})}
            if "figures" in news:
                info["figures"] = news["figures"]
            infos.append((news["env"], info))
        return infos

    def talk(self, request: bytes | bytearray) -> Any:
        if os.getpid() != self.owner:
            raise _program.TonnageError("an environment serves the process that made it: make one in each worker")
        if not self.close.alive:
            raise ClosedEnvironmentError("the environment is closed, as it also is after an error or an interruption")
        try:
            try:
                self.stdin.write(request)
                self.stdin.flush()
            except BrokenPipeError:
                self.fail()
            if self.stdout.readinto(self.frame) < len(self.frame):
                self.fail()
            length = int.from_bytes(self.frame[:4], "little")
            if not length:
                return None
            tail = json.loads(self.stdout.read(length))
            _program.judge(0, self.stderr.read())
            return tail
        except BaseException:
            self.close()  # Half a frame may be left in the pipe.
            raise

    def fail(self) -> NoReturn:
        _program.judge(self.process.wait(), self.stderr.read())
        raise _program.TonnageError("tonnage ended without an answer")


def end(owner: int, process: subprocess.Popen[bytes], stderr: IO[bytes], scratch: str) -> None:
    if os.getpid() == owner:  # A forked worker has a copy of each of its parent's environments.
        with stderr:
            _program.end(process)
        shutil.rmtree(scratch, ignore_errors=True)
