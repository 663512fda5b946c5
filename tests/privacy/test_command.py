import json
import re
from fractions import Fraction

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
POISSON = {
    "noise": None,
    "clip": None,
    "n": "6e4",
    "batch": 256,
    "steps": None,
    "sampling": "poisson",
    "adjacency": "add_remove",
}


def bracket(done):
    return tuple(map(float, re.search(r"eps is between (\S+) and (\S+)\.", done.output).groups()))


def run(**changes):
    app = typer.Typer()
    app.command()(privacy)
    flags = [
        f"--{name.replace('_', '-')}={each}"
        for name, value in (ONE_SUM | changes).items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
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
    numbers = {"noise_std": noise, "clip": 1, "n": n, "batch": 1, "steps": steps}
    phase = {key: Fraction(value) for key, value in numbers.items()}
    training = TrainingRun((phase,), "fixed_size", "replace", Fraction(delta))
    assert least_noise(training.with_first_noise, Fraction(claimed)) == pytest.approx(least, rel=0.003)


@pytest.mark.parametrize(
    ("flags", "expected", "multipliers"),
    [
        ({"noise_multiplier": 1.1, "epochs": 60, "clip": 0.1}, 2.381690, "1.1"),
        ({"noise_multiplier": "11/10", "steps": 14063, "group": 2}, 5.264895, "1.1"),
        (
            {"noise_multiplier": 1.1, "n": None, "batch": None, "rate": "1/235", "epochs": "6e1"},
            2.378017,
            "1.1",
        ),
        (
            {
                "noise_multiplier": 1.5,
                "phase": ["steps=7000", "noise_multiplier=1, rate=1024/60000 steps=1500"],
            },
            4.204676,
            "1.5, 1",
        ),
    ],
)
def test_a_run_is_entered_as_it_is_configured(flags, expected, multipliers):
    done = run(**POISSON | flags)
    low, high = bracket(done)
    assert low <= expected <= high < 1.001 * low
    assert re.search(f"Noise multiplier +{multipliers}", done.output)
    assert not done.stderr


def test_a_standard_deviation_with_a_clip_is_shown_as_a_multiplier_and_warned_of():
    done = run(noise=0.5, clip=0.1)
    assert re.search("Noise multiplier +5,", done.stdout)
    assert "use --noise-multiplier" in done.stderr
    assert not run().stderr


def test_an_eps_with_no_noise_finds_the_noise():
    done = run(noise=None, clip=0.5, eps=2, delta="1/60000")
    enough, too_little, std = map(
        float,
        re.search(r"of (\S+) is enough.*and (\S+) is too little.*--noise (\S+)\.", done.output).groups(),
    )
    assert done.exit_code == 0
    assert gaussian_delta(2 / enough, 2) < 1 / 60000 < gaussian_delta(2 / too_little, 2)
    assert std == enough / 2 < 1.001 * too_little / 2


def test_the_noise_is_found_for_the_phase_that_has_none():
    done = run(**POISSON, phase=["noise-multiplier=1.5,steps=7000", "batch=1024,steps=1500"], eps=4.204676)
    assert 1 < float(re.search(r"of (\S+) is enough", done.output)[1]) < 1.003


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": 0}, "--noise"),
        ({"noise": "nan"}, "--noise"),
        ({"steps": -1}, "--steps"),
        ({"batch": 11}, "at most --n"),
        ({"delta": 1}, "--delta"),
        ({"eps": -1}, "--epsilon"),
        ({"sampling": "shuffle", "adjacency": "add_remove"}, "Use `zero_out` or `replace`"),
        ({"n": "60,000"}, "--n 60,000 is not a number"),
        ({"delta": "1/0"}, "--delta 1/0 is not a number"),
        ({"steps": "1e999999999"}, "not a number"),
        ({"steps": 2.5}, "whole number"),
        ({"noise": None}, "no noise"),
        ({"clip": None}, "needs --clip"),
        ({"steps": None}, "--steps or --epochs"),
        ({"n": None}, "no --n"),
        ({"noise_multiplier": 1}, "--noise and --noise-multiplier say the same"),
        ({"batch": None, "rate": 0.1}, "--rate is for `poisson`"),
        ({"group": 2}, "--group is for `poisson`"),
        ({"phase": ["noise=1,steps=5"]}, "--steps is not used"),
        ({"phase": ["nois=1"]}, "Did you mean `noise`"),
        ({"batch": None, "rate": 0.1, "phase": ["n=5"]}, "--rate does not read"),
        ({"phase": ["1.5"]}, "KEY=X"),
        ({"noise": None, "phase": ["noise=1", "clip=2"], "eps": 0.1}, "may already spend it"),
    ],
)
def test_bad_numbers_name_the_flag_and_the_remedy(changes, message):
    with pytest.raises(InputError, match=message):
        run(**changes)
