import datetime
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tonnage
from tonnage import _program

POOL = {"cpu": 2}


def test_an_idle_fleet_uses_its_idle_power():
    host = {"name": "n\N{ROCKET}", "count": np.int64(3), "cpu": 4, "memory": "8GiB", "power": (100, 200), "may_sleep": False}
    run = tonnage.simulate({"hosts": [host], "duration": datetime.timedelta(hours=10)})
    assert isinstance(run, pd.DataFrame)
    assert run["energy_kwh"].item() == pytest.approx(3)
    assert run.tables["hosts"]["id"].tolist() == [f"n\N{ROCKET}-{i}" for i in range(3)]
    assert pickle.loads(pickle.dumps(run)).summary == run.summary


def test_a_comparison_has_the_figures_of_the_command_line(small):
    Path("s.json").write_text(json.dumps(small))
    command = [_program.find(), "compare", "s.json", "--policy=none,thr-mmt:threshold=0.7", "--seed=4", "--set=hosts.0.count=6", "--json"]
    printed = json.loads(subprocess.check_output(command))
    runs = tonnage.compare(small, ["none", "thr-mmt:threshold=0.7"], seed=4, set={"hosts.0.count": 6})
    assert runs.summary == printed
    assert runs["cpu_asked"].tolist() == [run["cpu"]["asked"] for run in printed["runs"]]
    assert runs["saving"][1] == pytest.approx(1 - runs["energy_kwh"][1] / runs["energy_kwh"][0])
    assert runs.tables["hosts"].groupby("policy")["energy_kwh"].sum().tolist() == pytest.approx(runs["energy_kwh"].tolist())


def test_a_frame_of_jobs_keeps_its_ids_and_times():
    jobs = pd.DataFrame(
        {"submit": 0, "runtime": pd.to_timedelta([60, 10, 1.5], "s"), "cpu": 2}, index=pd.Index(["007", "NA", "=1e3"], name="id")
    )
    runs = tonnage.schedule(jobs, ["fcfs", "sjf"], capacity=POOL)
    starts = runs.tables["jobs"].pivot(index="id", columns="policy", values="start")
    assert starts.to_dict() == {"fcfs": {"007": 0, "NA": 60, "=1e3": 70}, "sjf": {"007": 11.5, "NA": 1.5, "=1e3": 0}}


def test_admit_and_place_take_frames():
    hosts = pd.DataFrame({"id": ["h"], "cpu": 4, "memory": 8})
    requests = pd.DataFrame({"id": list("abc"), "start": 0, "finish": 10, "cpu": [4, 2, 2], "memory": 1, "weight": [5, 3, 3]})
    admitted = tonnage.admit(requests, hosts=hosts)
    assert admitted["weight"].item() == 6
    assert admitted.tables["rejected"]["id"].tolist() == ["a"]
    assert tonnage.place(requests, "fcfs", hosts=hosts).tables["placed"]["id"].tolist() == ["a"]


@pytest.mark.filterwarnings("ignore::tonnage.TonnageWarning")
def test_a_range_of_fleets_has_a_row_for_each_size():
    sizes = tonnage.admit("examples/bookings-shares.csv", "fcfs", machines="1..2")
    assert sizes["weight"][1] == tonnage.admit("examples/bookings-shares.csv", "fcfs", machines=2)["weight"].item()


def test_a_drain_that_cannot_be_done_is_a_result_with_findings():
    hosts = [{"id": "a", "cpu": 8, "memory": 16}, {"id": "b", "cpu": 8, "memory": 8}]
    vms = [{"id": "big", "host": "a", "cpu": 1, "memory": 12}, {"id": "small", "host": "a", "cpu": 1, "memory": 1}]
    moves = tonnage.plan({"version": 1, "hosts": hosts, "vms": vms}, drain=["a"])
    assert moves.findings
    assert moves.tables["blocked"]["vm"].tolist() == ["big"]
    assert not tonnage.plan("examples/cluster.yaml").findings


def test_paths_in_a_dict_start_from_the_working_folder(small, work):
    Path("use.csv").write_text("time,vm,cpu\n0,a,50%\n300,a,50%\n")
    scenario, before = {**small, "usage": Path("use.csv")}, set(work.iterdir())
    runs = tonnage.sweep({"scenario": scenario, "policies": ["none"], "axes": {"hosts.0.count": range(1, 3)}})
    assert runs["energy_kwh"].tolist() == pytest.approx([tonnage.simulate(scenario, "none")["energy_kwh"].item()] * len(runs))
    assert set(runs["hosts.0.count"]) == {1, 2}
    assert set(work.iterdir()) == before


def test_a_sweep_of_dicts_resumes(small):
    study = {"scenario": small, "policies": ["none", "thr-mmt"], "seeds": 2}
    first = tonnage.sweep(study, "out")
    saved = {path: path.stat().st_mtime_ns for path in Path("out/runs").iterdir()}
    pd.testing.assert_frame_equal(first, tonnage.sweep(study, "out"))
    assert len(saved) == 4
    assert saved == {path: path.stat().st_mtime_ns for path in saved}


def test_a_sweep_leaves_all_in_its_folder_and_can_be_repeated():
    jobs = pd.DataFrame({"id": ["a", "b"], "submit": 0, "runtime": [60, 10], "cpu": 2})
    study = {"scenario": {"hosts": [{"name": "h", "cpu": 2, "memory": "4GiB", "power": [1, 2]}], "jobs": jobs}, "policies": ["none"]}
    before = set(Path().iterdir())
    tonnage.sweep(study, "out")
    tonnage.sweep(study, "out")
    assert set(Path().iterdir()) == before | {Path("out")}
    assert tonnage.sweep("out/sweep.json", "again").summary["repeat"]["same"]


def test_compare_varies_the_policy_for_jobs_of_a_dict():
    jobs = pd.DataFrame({"id": ["a", "b"], "submit": 0, "runtime": [60, 10], "cpu": 2})
    runs = tonnage.compare(
        {"hosts": [{"name": "h", "cpu": 2, "memory": "4GiB", "power": [1, 2]}], "jobs": jobs}, ["fcfs", "sjf"], vary="jobs"
    )
    assert list(runs["mean_slowdown"]) == pytest.approx([(1 + 7) / 2, (1 + 7 / 6) / 2])


def test_text_that_begins_with_a_dash_stays_a_value(small):
    for name in ("--help", "-"):
        Path(name).write_text(json.dumps(small))
        assert tonnage.simulate(name, "none")["energy_kwh"].item() > 0
    with pytest.raises(tonnage.InputError, match='"--help"'):
        tonnage.simulate(small, "--help")


def test_errors_and_warnings_have_tonnages_words(small):
    with pytest.raises(tonnage.InputError, match="hostz"):
        tonnage.simulate({**small, "hostz": []})
    with pytest.raises(tonnage.InputError, match="--sed"):
        tonnage.simulate(small, sed=1)
    with pytest.warns(tonnage.TonnageWarning, match="VMs were rejected") as caught:
        tonnage.simulate(small, set={"vms.0.memory": "32GiB"})
    assert caught[0].filename == __file__


def test_a_policy_runs_in_this_python_and_a_file_needs_consent(small, monkeypatch):
    monkeypatch.delenv("TONNAGE_PYTHON", raising=False)
    Path("mine.py").write_text("import sys\nopen('ran', 'w').write(sys.executable)\ndef act(observation, mask): return 0\n")
    scenario = {**small, "policy": "agent:file=mine.py"}
    with pytest.raises(tonnage.InputError, match="allow-programs"):
        tonnage.simulate(scenario)
    assert not Path("ran").exists()
    tonnage.simulate(scenario, allow_programs=True)
    assert Path("ran").read_text() == sys.executable


def test_ctrl_c_leaves_no_process(small):
    Path("slow.py").write_text(
        "import os, time\ndef act(observation, mask):\n"
        "    open('p', 'w').write(f'{os.getpid()} {os.getppid()}'); os.rename('p', 'pids'); time.sleep(50)\n"
    )
    code = f"import signal, tonnage; signal.signal(2, signal.default_int_handler); tonnage.simulate({small}, 'agent:file=slow.py')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as user:
        while not Path("pids").exists():
            assert user.poll() is None
            time.sleep(0.02)
        user.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in user.communicate()[1]
    for pid in Path("pids").read_text().split():
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True, check=False).stdout.strip()
        assert state[:1] in ("", "Z")


def test_the_environments_need_no_pandas():
    code = "import sys; sys.modules['pandas'] = None; import gymnasium, tonnage; gymnasium.make('tonnage/Place-v0').reset()"
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


@pytest.mark.skipif(not os.environ.get("TONNAGE_WHEEL_BINARY"), reason="the package is not from a wheel that brings the program")
def test_a_wheel_brings_the_program_and_its_script():
    package = Path(tonnage.__file__).parent
    assert Path(__file__).parents[2] not in package.parents
    assert Path(_program.find()).parent == package / "bin"
    assert (package / "py.typed").exists()
    assert subprocess.check_output(["tonnage", "version"]).startswith(b"tonnage")
