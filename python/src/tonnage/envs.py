"""Gymnasium's environments. The tonnage program defines their observations, masks, actions and rewards."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from ._inputs import Document
from ._server import KEEP, RESET, SEED, Server

Observation: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Info: TypeAlias = dict[str, Any]


def check_render_mode(mode: str | None) -> None:
    if mode is not None:
        # Trainers take this error as the sign to try again without a mode.
        raise TypeError(f"tonnage's environments have no render_mode, not even {mode!r}")


class Env(gymnasium.Env[Observation, SupportsIndex], EzPickle):
    """An observation has a row for each action, and `columns` names its columns. A copy starts anew."""

    def __init__(self, decider: str, scenario: Document | None = None, render_mode: str | None = None, **flags: Any) -> None:
        EzPickle.__init__(self, decider, scenario, **flags)
        check_render_mode(render_mode)
        self._server = Server(decider, 1, scenario, flags)
        self.columns = self._server.columns
        self.observation_space = Box(0, 1, self._server.shape, np.float32)
        self.action_space = Discrete(self._server.shape[0])
        self._seeded = self._playing = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        server = self._server
        if seed is None and self._seeded:
            server.orders[0] = RESET
        else:
            server.orders[0], server.seeds[0] = SEED, self.np_random.integers(2**63) if seed is None else seed
        ((_, info),) = server.exchange()
        self._seeded = self._playing = True
        return server.observations[0].copy(), {**info, "action_mask": server.masks[0].copy()}

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, Info]:
        server = self._server
        if not self._playing:
            raise ResetNeeded("no episode is under way: call reset")
        if not 0 <= operator.index(action) < server.shape[0]:
            raise ValueError(f"the action is {action}; it must be from 0 to {server.shape[0] - 1}")
        server.orders[0] = action
        ended = server.exchange()
        info = ended[0][1] if ended else {}
        self._playing, info["action_mask"] = not ended, server.masks[0].copy()
        return server.observations[0].copy(), float(server.rewards[0]), bool(ended), False, info

    def action_masks(self) -> Flags:
        """Says which actions are allowed. Any other stands for the first that is."""
        mask: Flags = self._server.masks[0].astype(np.bool_)
        return mask

    def close(self) -> None:
        self._server.close()


class VectorEnv(gymnasium.vector.VectorEnv[Observation, ArrayLike, NDArray[Any]]):
    """Many of Env in one process. The step after an episode's last begins the next, and ignores its action."""

    def __init__(
        self, decider: str, num_envs: int = 1, scenario: Document | None = None, render_mode: str | None = None, **flags: Any
    ) -> None:
        check_render_mode(render_mode)
        self._server = Server(decider, num_envs, scenario, flags)
        self.metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self.columns = num_envs, self._server.columns
        self.single_observation_space = Box(0, 1, self._server.shape, np.float32)
        self.single_action_space = Discrete(self._server.shape[0])
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._seeded = False

    def reset(self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """A seed of n gives the environments n, n + 1 and so on. options["reset_mask"] resets only some."""
        server = self._server
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else seed
        if len(seeds) != self.num_envs:
            raise ValueError(f"there are {len(seeds)} seeds for {self.num_envs} environments")
        for i, given in enumerate(seeds):
            server.orders[i] = RESET if given is None and self._seeded else SEED
            server.seeds[i] = self.np_random.integers(2**63) if given is None else given
        if self._seeded and options and "reset_mask" in options:
            server.orders[~np.asarray(options["reset_mask"], np.bool_)] = KEEP
        info, _ = self._exchange()
        self._seeded = True
        return server.observations.copy(), info

    def step(self, actions: ArrayLike) -> tuple[Observation, NDArray[np.float64], Flags, Flags, Info]:
        server, chosen = self._server, np.asarray(actions)
        if not self._seeded:
            raise ResetNeeded("no episode is under way: call reset")
        if chosen.shape != (self.num_envs,) or chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= server.shape[0]:
            raise ValueError(f"the actions must be {self.num_envs} whole numbers from 0 to {server.shape[0] - 1}")
        server.orders[:] = chosen
        info, ended = self._exchange()
        return server.observations.copy(), server.rewards.copy(), ended, np.zeros(self.num_envs, np.bool_), info

    def _exchange(self) -> tuple[Info, Flags]:
        infos: Info = {}
        ended = np.zeros(self.num_envs, np.bool_)
        for i, info in self._server.exchange():
            if "figures" in info:
                ended[i] = True
                # An array takes the type of its first value, and JSON writes 2.0 as 2.
                info["figures"] = as_floats(info["figures"])
            infos = self._add_info(infos, info, i)
        infos.update(action_mask=self._server.masks.copy(), _action_mask=np.ones(self.num_envs, np.bool_))
        return infos, ended

    def action_masks(self) -> Flags:
        """Says, in a row for each environment, which actions are allowed."""
        return self._server.masks.astype(np.bool_)

    def close_extras(self, **kwargs: Any) -> None:
        self._server.close()


def as_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: as_floats(item) for key, item in value.items()}
    return float(value) if type(value) is int else value
