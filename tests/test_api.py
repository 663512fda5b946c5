"""The public Python API."""

import math
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import HealthCheck, find, given, settings

import boundcheck
from boundcheck import Claim, InputError, strategies

X = {"x": {"min": 0, "max": 2}}
STABILITY = {
    "claim": "max(E(f(w) - f(w2)) for f in Z) <= 2 * G^2 / n * sum(eta)",
    "setting": "neighbors",
    "losses": ["convex", "smooth", "lipschitz"],
    "algorithm": "sgd",
    "assume": ["max(eta) <= 2 / beta"],
}
FEW = settings(
    max_examples=10, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def exact(number):
    return Fraction(str(number))


def test_every_public_name_exists():
    assert all(getattr(boundcheck, name) for name in boundcheck.__all__)
    assert dir(boundcheck) == sorted(boundcheck.__all__)
    assert not hasattr(boundcheck, "chekc")


def test_check_takes_a_claim_a_path_or_an_id(write_claim):
    path = write_claim("wrong", "false")
    for target in (Claim("x^2 <= x", vars=X), path, Path(path), boundcheck.load(path)):
        result = boundcheck.check(target)
        assert isinstance(result, boundcheck.Result)
        assert (result.verdict, result.as_expected) == ("refuted", False)
    assert boundcheck.check("notes-thm-14.1-large-steps").as_expected


def test_check_prints_and_writes_nothing(scratch, capsys):
    result = boundcheck.check(Claim("x^2 <= 4 * x", vars=X), effort="quick", seed=3)
    assert (result.verdict, result.ratio, result.seed) == ("holds", 0.5, 3)
    assert capsys.readouterr() == ("", "")
    assert [path.name for path in scratch.iterdir() if path.name != ".hypothesis"] == []


def test_a_counterexample_is_an_example_of_its_claim():
    case = boundcheck.check(Claim("x^2 <= x", vars=X)).counterexample.case
    (example,) = boundcheck.check(Claim("x^2 <= x", vars=X, example=[case])).examples
    assert Fraction(example.lhs[0]) == exact(case["x"]) ** 2 > Fraction(example.rhs[1])


def test_assert_holds():
    assert boundcheck.assert_holds(Claim("x^2 <= 2 * x", vars=X), effort="quick").ratio == 1
    with pytest.raises(AssertionError, match="Counterexample"):
        boundcheck.assert_holds(Claim("x^2 <= x", vars=X, expect="refuted"))
    with pytest.raises(AssertionError, match="division by zero"):
        boundcheck.assert_holds(Claim("0 <= 1 / x", vars=X), effort="quick")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: boundcheck.check(3), "is not a claim"),
        (lambda: boundcheck.check("x^2 <= x"), "no such file"),
        (lambda: boundcheck.load(Path(__file__).parent), "is a folder"),
        (lambda: boundcheck.check("notes-thm-14.1", seed=-1), "seed"),
        (lambda: boundcheck.check("notes-thm-14.1", budget=math.inf), "budget"),
        (lambda: boundcheck.check("notes-thm-14.1", effort="hard"), "quick, normal, deep"),
        (lambda: Claim("x <= 1", var=X), "Did you mean `vars`"),
        (lambda: Claim("g(x) <= 1", vars=X, functions={"g": 3}), "names to functions"),
        (lambda: strategies.neighbors(Claim("x <= 1", vars=X)), "has the setting numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_function_is_judged_by_the_float_that_it_returned():
    # The float nearest to 1/3 lies below it.
    claim = Claim("x / 3 <= third(x)", vars=X, functions={"third": lambda x: x / 3}, example=[{"x": 1}])
    result = boundcheck.check(claim)
    assert result.verdict == "refuted"
    assert Fraction(result.examples[0].rhs[0]) == Fraction(1 / 3)
    assert "third(" in str(result.counterexample.explanation)


def test_a_function_that_raises_is_not_a_pass():
    result = boundcheck.check(Claim("ln_(x) <= x", vars=X, functions={"ln_": math.log}), effort="quick")
    assert result.verdict == "inconclusive"
    assert "raised ValueError" in result.reason


def test_claims_and_results_pickle():
    claim = pickle.loads(pickle.dumps(Claim("x^2 <= x", id="mine", title="Mine", vars=X)))
    assert (claim.id, claim.title, claim.expect) == ("mine", "Mine", "holds")
    result = boundcheck.check(claim)
    assert pickle.loads(pickle.dumps(result)) == result


@FEW
@given(strategies.cases(Claim(**STABILITY)))
def test_cases_meet_the_assumptions(case):
    assert 0 < max(map(exact, case["eta"])) <= 2 / exact(case["beta"])
    assert len(Claim(**STABILITY, example=[case]).examples) == 1


@FEW
@given(strategies.neighbors(Claim(**STABILITY)))
def test_neighbors_differ_in_one_position(pair):
    assert set(pair) == {"Z", "counts", "counts2"}
    moves = [new - old for old, new in zip(pair["counts"], pair["counts2"], strict=True)]
    assert sorted(filter(None, moves)) == [-1, 1]


@FEW
@given(strategies.datasets("notes-thm-14.1"))
def test_datasets_count_each_loss(dataset):
    assert len(dataset["Z"]) == len(dataset["counts"])
    assert sum(dataset["counts"]) >= 1


@FEW
@given(strategies.losses(Claim(**STABILITY)))
def test_losses_are_of_the_class(loss):
    for term in loss if isinstance(loss, list) else [loss]:
        is_constant = not (exact(term.get("scale", 1)) and any(map(exact, term.get("a", [1]))))
        assert is_constant or term["kind"] in ("linear", "huber", "logistic", "spline")
        assert not exact(term.get("ridge", 0))


@FEW
@given(strategies.hyperparameters(Claim(**STABILITY)))
def test_hyperparameters_leave_out_the_data(values):
    assert set(values) == {"eta", "beta", "G"}


def test_cases_can_falsify_a_property():
    cases = strategies.cases(Claim("x <= 2", vars=X, assume=["x >= 1 / 2"]))
    found = find(cases, lambda case: exact(case["x"]) > 1, settings=settings(FEW, max_examples=100))
    assert 1 < exact(found["x"]) <= 2


def test_a_refutation_imports_no_solver_and_no_rule_of_proof():
    program = (
        "import sys, boundcheck\n"
        f"assert boundcheck.check(boundcheck.Claim('x^2 <= x', vars={X})).verdict == 'refuted'\n"
        "print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    dear = {
        "scipy",
        "cvxpy",
        "clarabel",
        "jinja2",
        "boundcheck.prover",
        "boundcheck.kernel.proof.obligations",
    }
    assert not dear & set(modules.split())
