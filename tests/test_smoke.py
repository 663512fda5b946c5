"""One use of each dependency. `.ci/smoke` runs this file alone, at other versions and on another Python."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import boundcheck


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    finished = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, ""), finished.stdout + finished.stderr
    return finished.stdout


def test_the_command_refutes_and_proves_in_two_processes():
    ids = ("hrs-expansive-convex", "lei-lem-D.1b-projected", "dp-large-epsilon")
    outputs = (
        "--json",
        "results.json",
        "--junit",
        "results.xml",
        "--latex",
        "results.tex",
        "--save",
        "saved",
    )
    run("boundcheck", "check", *ids, "--effort", "quick", "--jobs", "2", *outputs)
    results = json.loads(Path("results.json").read_text("utf-8"))["results"]
    assert [result["proved"] or result["verdict"] for result in results] == [True, "refuted", "refuted"]
    assert boundcheck.load(f"saved/{ids[1]}.claim.toml").expect == "refuted"


def test_the_plugin_searches_and_writes_a_report():
    claim = boundcheck.Claim("x^2 <= x", vars={"x": {"min": 0, "max": 2}}, expect="refuted")
    claim.save("square.claim.toml")
    assert "1 passed" in run("pytest", "square.claim.toml", "--boundcheck-html=report.html")
    assert "<math" in Path("report.html").read_text("utf-8")


def test_a_semidefinite_program_gives_a_proof():
    claim = boundcheck.Claim(
        "F_S(w) - F_S(best) <= beta * norm(best)^2 / 10",
        setting="dataset",
        losses=["convex", "smooth"],
        algorithm="gd",
        step_size="1 / beta",
        let={"best": "argmin(F_S)"},
        vars={"T": {"min": 2, "max": 2}},
    )
    assert boundcheck.prove(claim).proved


def test_an_audit_catches_too_little_noise():
    def mechanism(data, rng, size):
        return sum(data) + rng.laplace(scale=0.3, size=size)

    assert boundcheck.audit_privacy(mechanism, [([0], [1])], epsilon=1, samples=5_000).verdict == "refuted"


def test_a_learner_is_audited_on_a_table_with_gaps(capsys):
    from boundcheck.cli.app import run as command

    rows = [f"{x:.2f},{index % 3 or ''},{x / 2:.2f}" for index, x in enumerate(np.linspace(0, 1, 40))]
    Path("rows.csv").write_text("\n".join(["x,partial,y", *rows]))
    claim = ["--n", "20", "--epsilon", "1", "--delta", "0.3"]
    with pytest.raises(SystemExit) as stopped:
        command(
            [
                "stability",
                "rows.csv",
                "--target",
                "y",
                "--estimator",
                "sklearn.tree:DecisionTreeRegressor",
                *claim,
            ]
        )
    assert stopped.value.code == 0, capsys.readouterr()


def test_a_cluster_runs_a_job():
    from distributed import LocalCluster

    from boundcheck.checks.running.workers import run_on_cluster

    on_loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    options = {"protocol": "tcp://", "dashboard_address": None, "local_directory": ".", **on_loopback}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        assert list(run_on_cluster([lambda: 7], cluster.scheduler_address)) == [(0, 7)]
