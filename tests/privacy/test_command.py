import json
import re

import pytest
import typer
from typer.testing import CliRunner

from boundcheck.checks.calibration import TrainingRun, least_noise
from boundcheck.cli.privacy import privacy
from boundcheck.errors import InputError
from tests.privacy.references import ALGORITHM_1, gaussian_delta

ONE_SUM = {
    "noise": 2,
    "clip": 1,
    "n": 10,
    "batch": 10,
    "steps": 1,
    "sampling": "fixed_size",
    "adjacency": "replace",
    "delta": 1e-5,
}


def run(**changes):
    app = typer.Typer()
    app.command()(privacy)
    flags = [f"--{name}={value}" for name, value in (ONE_SUM | changes).items()]
    return CliRunner().invoke(app, flags, catch_exceptions=False)


def test_without_a_claim_it_prints_the_bracket():
    done = run()
    assert done.exit_code == 0
    assert "eps is between 4.3771 and 4.3772" in done.output
    assert "Least noise" not in done.output


def test_a_false_claim_is_refuted_with_the_noise_that_would_do(tmp_path):
    done = run(eps=2.166, json=tmp_path / "out.json", html=tmp_path / "out.html")
    assert done.exit_code == 1
    too_little, enough = map(
        float, re.search(r"Least noise +between (\S+) and (\S+)\. ", done.output).groups()
    )
    assert gaussian_delta(2 / enough, 2.166) < 1e-5 < gaussian_delta(2 / too_little, 2.166)
    assert enough < 1.001 * too_little
    assert "between 2.02 and 2.03 times the claimed" in done.output
    [result] = json.loads((tmp_path / "out.json").read_text())["results"]
    assert result["verdict"] == "refuted"
    assert float(result["counterexample"]["lhs"][0]) == pytest.approx(4.377178)
    assert "Privacy of the run" in (tmp_path / "out.html").read_text()


@pytest.mark.parametrize(("claimed", "status"), [(2, 0), (1e90, 0), (1.5, 3), (0, 1)])
def test_a_claim_inside_a_wide_bracket_is_inconclusive(claimed, status):
    assert (
        run(batch=1, steps=10, sampling="shuffle", adjacency="zero_out", eps=claimed, noise=2.1).exit_code
        == status
    )


def test_the_least_noise_of_algorithm_1():
    n, steps, claimed, delta, noise, _, least = ALGORITHM_1[0]
    training = TrainingRun(noise, 1, n, 1, steps, "fixed_size", "replace", delta)
    assert least_noise(training, claimed) == pytest.approx(least, rel=0.003)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": 0}, "--noise"),
        ({"noise": "nan"}, "--noise"),
        ({"steps": -1}, "--steps"),
        ({"batch": 11}, "at most --n"),
        ({"delta": 1}, "--delta"),
        ({"eps": -1}, "--epsilon"),
        ({"sampling": "poisson"}, "Use `add_remove` or `zero_out`"),
        ({"sampling": "shuffle", "adjacency": "zero_out", "batch": 3}, "give --n 9"),
        ({"sampling": "shuffle", "adjacency": "zero_out", "batch": 2, "steps": 7}, "give --steps 10"),
    ],
)
def test_bad_numbers_name_the_flag_and_the_remedy(changes, message):
    with pytest.raises(InputError, match=message):
        run(**changes)
