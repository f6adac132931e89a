"""Tonnage from Python: its commands as functions that return pandas frames, and Gymnasium environments.

Importing this registers tonnage/Schedule-v0, tonnage/Place-v0 and tonnage/Consolidate-v0.
"""

import gymnasium

from ._commands import admit, compare, place, plan, schedule, simulate, sweep
from ._program import InputError, TonnageError, TonnageWarning

__all__ = [
    "InputError",
    "TonnageError",
    "TonnageWarning",
    "admit",
    "compare",
    "place",
    "plan",
    "schedule",
    "simulate",
    "sweep",
]

for _name in ("Schedule", "Place", "Consolidate"):
    gymnasium.register(
        f"tonnage/{_name}-v0",
        entry_point="tonnage.envs:Env",
        vector_entry_point="tonnage.envs:VectorEnv",
        kwargs={"decider": _name.lower()},
    )
