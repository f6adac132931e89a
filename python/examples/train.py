"""Trains a scheduler with Stable-Baselines3's PPO, and sets it beside the built-in policies on jobs that it has never seen.

python train.py [FOLDER [STEPS]]

FOLDER gets the model, the policy learnt.py that plays it, and results.json.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import Tensor, nn

import tonnage

WIDTH = 32
# A choice shows its worth within a few steps, and the jobs that arrive later only add noise.
GAMMA = 0.9
HELD_OUT = range(1001, 1006)

POLICY = """\
from pathlib import Path

import torch
from stable_baselines3 import PPO

torch.set_num_threads(1)
model = PPO.load(Path(__file__).with_name("model.zip"), device="cpu")


def act(observation, mask):
    return model.predict(observation, deterministic=True)[0]
"""


class Batch(VecEnv):
    """Offers a batch of Gymnasium's to Stable-Baselines3, which wants the next episode to begin in the step that ends one."""

    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        return self.envs.reset(seed=self._seeds)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, ended, _, _ = self.envs.step(self.actions)
        if ended.any():
            observations, _ = self.envs.reset(options={"reset_mask": ended})
        return observations, rewards, ended, [{} for _ in ended]

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: object = None) -> list[Any]:
        return [getattr(self.envs, attr_name)] * self.envs.num_envs

    set_attr = env_method = env_is_wrapped = None  # Training calls none of these.


class Rows(nn.Module):
    """Scores every row with the same small network. The row of a forbidden action is blank, and is never drawn."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.shape, self.latent_dim_pi, self.latent_dim_vf = (-1, rows, columns), rows, WIDTH
        self.score = nn.Sequential(nn.Linear(columns, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.value = nn.Sequential(nn.Linear(columns, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())

    def forward_actor(self, features: Tensor) -> Tensor:
        rows = features.view(self.shape)
        return self.score(rows).squeeze(-1).masked_fill(~rows.any(-1), -1e8)

    def forward_critic(self, features: Tensor) -> Tensor:
        rows = features.view(self.shape)
        return (self.value(rows) * rows.any(-1, keepdim=True)).mean(1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)


class RowPolicy(ActorCriticPolicy):
    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = Rows(*self.observation_space.shape)

    def _build(self, lr_schedule: object) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Identity()  # The scores are the logits.


def train(folder: Path, steps: int) -> None:
    torch.set_num_threads(1)
    envs = VecNormalize(Batch(gymnasium.make_vec("tonnage/Schedule-v0", num_envs=64)), norm_obs=False, gamma=GAMMA)
    settings = {"n_steps": 128, "batch_size": 512, "n_epochs": 3, "learning_rate": 1e-3, "gae_lambda": 0.9, "ent_coef": 0.01}
    model = PPO(RowPolicy, envs, gamma=GAMMA, seed=1, device="cpu", **settings)
    model.learn(steps).save(folder / "model.zip")
    envs.close()
    (folder / "learnt.py").write_text(POLICY)


def judge(folder: Path) -> pd.DataFrame:
    """Returns each policy's mean slowdown on the jobs of each seed that was held out."""
    names = ["agent", "random", "first-fit", "sjf", "best"]
    slowdowns = {}
    for seed in HELD_OUT:
        jobs = folder / f"jobs-{seed}.csv"
        subprocess.run(["tonnage", "generate", "jobs", "--count=2000", "--logs=0", f"--seed={seed}", f"--out={jobs}"], check=True)
        runs = tonnage.schedule(jobs, [f"agent:file={folder / 'learnt.py'}", *names[1:]], capacity="cpu=20,memory=20,storage=20", seed=seed)
        slowdowns[seed] = runs["mean_slowdown"].to_numpy()
    return pd.DataFrame.from_dict(slowdowns, orient="index", columns=names).rename_axis("seed")


def main(folder: str = "learnt", steps: str = "1000000") -> None:
    Path(folder).mkdir(exist_ok=True)
    train(Path(folder), int(steps))
    slowdowns = judge(Path(folder))
    slowdowns.to_json(Path(folder, "results.json"), orient="records")
    print(slowdowns.round(2), slowdowns.mean().round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
