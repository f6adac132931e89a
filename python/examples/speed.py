"""Prints, as JSON, how many steps a second an environment takes under random actions.

python speed.py [ID [ENVIRONMENTS [SECONDS]]]
"""

import json
import os
import sys
import time
from typing import Any

import gymnasium

import tonnage  # noqa: F401


def measure(name: str = "tonnage/Schedule-v0", count: int = 1, seconds: float = 3) -> dict[str, float]:
    """The time of drawing actions and of resets counts, and the CPU is that of both processes."""
    cpu = sum(os.times()[:4])
    env: Any = gymnasium.make(name) if count == 1 else gymnasium.make_vec(name, num_envs=count)
    env.action_space.seed(1)
    env.reset(seed=1)
    steps, began = 0, time.perf_counter()
    while (took := time.perf_counter() - began) < seconds:
        ended = env.step(env.action_space.sample())[2]
        steps += count
        if count == 1 and ended:
            env.reset()
    env.close()
    return {"per_second": steps / took, "per_cpu_second": steps / (sum(os.times()[:4]) - cpu)}


if __name__ == "__main__":
    print(json.dumps(measure(*(kind(text) for kind, text in zip((str, int, float), sys.argv[1:], strict=False)))))
