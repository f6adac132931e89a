import copy
import json
import os
import runpy
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import tonnage
from tonnage import _program

IDS = [f"tonnage/{name}-v0" for name in ("Schedule", "Place", "Consolidate")]
SCHEDULE, PLACE, CONSOLIDATE = IDS
POOL = "cpu=20,memory=20,storage=20"
AGENT = "agent:file=mine.py"
# It turns on every bit that it is shown, and takes forbidden actions too.
HASHING = """
import zlib
def act(observation, mask):
    return zlib.crc32(observation.tobytes() + mask.tobytes()) % len(mask)
"""


@pytest.fixture
def hashing():
    Path("mine.py").write_text(HASHING)
    return runpy.run_path("mine.py")["act"]


def play(env, act, seed=3):
    """Returns the rewards and the last info."""
    with env:
        (observation, info), rewards, ended = env.reset(seed=seed), [], False
        while not ended:
            mask = env.unwrapped.action_masks()
            assert mask.any()
            assert (mask == info["action_mask"]).all()
            assert observation in env.observation_space
            observation, reward, ended, truncated, info = env.step(act(observation, mask))
            assert not truncated
            rewards.append(reward)
    return rewards, info


@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_passes(name):
    with gymnasium.make(name) as env:
        check_env(env.unwrapped)
        with copy.deepcopy(env) as twin:
            assert (twin.reset(seed=1)[0] == env.reset(seed=1)[0]).all()
        assert (env.reset(seed=1)[0] != env.reset(seed=2)[0]).any()


@pytest.mark.parametrize("name", IDS)
def test_a_batch_is_so_many_single_environments(name, small):
    options = {} if name == SCHEDULE else {"scenario": small}
    native, singles = (gymnasium.make_vec(name, 3, mode, **options) for mode in (None, "sync"))
    assert isinstance(native, tonnage.envs.VectorEnv)
    np.testing.assert_equal(native.reset(seed=5), singles.reset(seed=5))
    native.action_space.seed(1)
    ends = 0
    for step in range(300):
        actions = native.action_space.sample()
        (*got, info), (*want, wanted) = native.step(actions), singles.step(actions)
        np.testing.assert_equal(got, want)
        np.testing.assert_equal(native.action_masks(), wanted["action_mask"])
        if got[2].any():
            np.testing.assert_equal(info["_figures"], got[2])
        ends += got[2].sum()
        if step == 10:
            np.testing.assert_equal(*(env.reset(options={"reset_mask": np.array([False, True, False])})[0] for env in (native, singles)))
    assert ends >= 3
    native.close()
    singles.close()


@pytest.mark.parametrize(
    ("flags", "figure"), [({}, "mean_slowdown"), ({"goal": "deadlines"}, "missed_share"), ({"max_wait": "10s"}, "mean_slowdown")]
)
def test_an_agent_schedules_alike_here_and_under_schedule(hashing, flags, figure):
    rewards, info = play(gymnasium.make(SCHEDULE, jobs="examples/jobs.csv", capacity=POOL, **flags), hashing)
    run = tonnage.schedule("examples/jobs.csv", AGENT, capacity=POOL, window=f"{info['first']}:{info['count']}", **flags)
    assert info["figures"].items() <= run.summary.items()
    assert sum(rewards) == pytest.approx(-run[figure].item())
    assert abs(rewards[-1]) < abs(sum(rewards)) / 2


def test_a_log_is_judged_by_bounded_slowdown(hashing):
    random = np.random.default_rng(1)
    lines = [f"{i + 1} {20 * i} 0 {random.integers(1, 90)} {random.integers(1, 9)} -1 -1 -1 100 -1 1 1 1 1 1 1 -1 -1" for i in range(300)]
    Path("log.swf").write_text("; MaxProcs: 8\n" + "\n".join(lines))
    rewards, info = play(gymnasium.make(SCHEDULE, jobs="log.swf", window="100:150", episode_jobs=60, slots=4), hashing)
    assert 100 <= info["first"] <= 190
    run = tonnage.schedule("log.swf", AGENT + ":slots=4", window=f"{info['first']}:60")
    assert sum(rewards) == pytest.approx(-run["mean_bounded_slowdown"].item())
    assert rewards[-1] == pytest.approx(0), "the steps before it have counted every second"


def test_the_columns_and_the_forbidden_actions_mean_what_they_say():
    subprocess.run([_program.find(), "generate", "jobs", "--count=100", "--logs=0", "--seed=3", "--out=jobs.csv"], check=True)
    runs = tonnage.schedule(pd.read_csv("jobs.csv").query("set == 0"), ["sjf", "first-fit"], capacity=POOL)
    env = gymnasium.make(SCHEDULE, slots=2)  # The shortest job is shown however long the queue is.
    length = env.unwrapped.columns.index("length")
    shortest, _ = play(env, lambda observation, mask: np.where(mask[:-1], observation[:-1, length], 2).argmin())
    forbidden, _ = play(gymnasium.make(SCHEDULE, slots=100), lambda observation, mask: 99)
    assert [-sum(shortest), -sum(forbidden)] == pytest.approx(runs["mean_slowdown"].tolist())


@pytest.mark.filterwarnings("ignore::tonnage.TonnageWarning")
@pytest.mark.parametrize(("goal", "figure"), [("slowdown", "mean_slowdown"), ("deadlines", "missed_share"), ("carbon", "carbon_kg")])
def test_an_agent_schedules_alike_in_a_scenario(hashing, small, goal, figure):
    jobs = {"generate": {"count": 80, "duration": "4h", "length": "40m", "cores": [2, 4, 8]}, "slack": 3, "goal": goal}
    scenario = {"hosts": small["hosts"], "jobs": jobs, "carbon": [400, 100, 300] * 8}
    rewards, info = play(gymnasium.make(SCHEDULE, scenario=scenario, penalty=0), hashing)
    run = tonnage.simulate(scenario, seed=3, set={"jobs.policy": AGENT})
    assert info["figures"].items() <= run.summary.items()
    assert sum(rewards) == pytest.approx(-run[figure].item())
    assert sum(rewards[:-1]) < 0


@pytest.mark.parametrize(("name", "key"), [(PLACE, "placement"), (CONSOLIDATE, "policy")])
def test_an_agent_runs_a_fleet_alike_here_and_under_compare(hashing, small, name, key):
    small.update(reservations={"generate": {"count": 20, "duration": "2h", "length": "20m"}, "policy": "fcfs"}, price=0.3)
    Path("s.json").write_text(json.dumps(small))
    rewards, info = play(gymnasium.make(name, scenario="s.json", objective="cost", penalty=2), hashing)
    run = tonnage.compare("s.json", ["none", AGENT if key == "policy" else "best"], seed=3, set={key: AGENT}).summary["runs"][1]
    assert info["figures"].items() <= run.items()
    assert run["cpu"]["short"] > 0
    assert sum(rewards) == pytest.approx(-run["cost"] - 2 * run["cpu"]["short"] / 3.6e6)
    assert sum(rewards[:-1]) < 0


def test_an_agent_places_pods():
    Path("first.py").write_text("def act(observation, mask): return mask.argmax()\n")
    runs = tonnage.place("examples/pods.csv", ["fcfs", "agent:file=first.py"], hosts="examples/pods-nodes.csv", online=True)
    first, second = (run["placed"] for run in runs.summary["runs"])
    assert first == second != []


@pytest.mark.parametrize("name", IDS)
def test_an_episode_ends_though_the_agent_always_waits_or_moves(name, small):
    env = gymnasium.make(name, **({} if name == SCHEDULE else {"scenario": small}))
    rewards, _ = play(env, lambda observation, mask: np.flatnonzero(mask)[-1])
    assert sum(rewards) < 0
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_mistakes_are_named(small):
    for name, options, words in [
        (SCHEDULE, {"scenario": small}, "no jobs"),
        (SCHEDULE, {"jobs": "missing.csv"}, "missing.csv"),
        (SCHEDULE, {"capacity": "cpu=4"}, "does not apply"),
        (SCHEDULE, {"slots": 0}, "slots"),
        (CONSOLIDATE, {"scenario": {**small, "goal": "balance"}}, "goal energy"),
        (CONSOLIDATE, {"scenario": {**small, "placement": AGENT}}, "allow-programs"),
        (PLACE, {"scenario": {**small, "hostz": 1}}, "hostz"),
    ]:
        with pytest.raises(tonnage.InputError, match=words):
            gymnasium.make(name, **options)
    with gymnasium.make(SCHEDULE) as env:
        env.reset()
        with pytest.raises(ValueError, match="from 0 to 16"):
            env.step(-1)
    assert env.unwrapped._server.process.returncode is not None
    Path("mine.py").write_text("def act(observation, mask): return 99\n")
    with pytest.raises(tonnage.InputError, match=r"mine\.py:1: act returned 99"):
        tonnage.simulate(small, AGENT)


def test_an_episode_on_pods_is_a_run_of_place(hashing):
    pods = pd.DataFrame({"id": range(30), "cpu": [1, 2, 3] * 10, "memory": "1GiB", "gpu": [0.3, 0.5, 1] * 10})
    nodes = pd.DataFrame({"id": ["a", "b", "c"], "cpu": 12, "memory": "64GiB", "gpus": 4})
    rewards, info = play(gymnasium.make(PLACE, requests=pods, hosts=nodes), hashing)
    run = tonnage.place(pods, AGENT, hosts=nodes, online=True).iloc[0]
    assert info["figures"]["unplaced"] == run["unplaced"] == 30 - run["placed"] > 0
    assert info["figures"]["gpu_allocated"] == run["gpu_allocated"]
    assert sum(rewards) == pytest.approx(-run["unplaced"] / 30)
    assert len(play(gymnasium.make(PLACE, requests=pods, hosts=nodes, episode_jobs=5), hashing)[0]) == 5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_cannot_play_its_parents_episode():
    with gymnasium.make(SCHEDULE) as env:
        env.reset(seed=1)
        if (pid := os.fork()) == 0:
            try:
                env.reset(seed=2)
            except tonnage.TonnageError:
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(pid, 0)[1] == 0
        with gymnasium.make(SCHEDULE) as twin:
            twin.reset(seed=1)
            assert (env.step(0)[0] == twin.step(0)[0]).all()
