"""The privacy claims of the catalogue, searched from nothing. benchmarks/privacy.py tries more seeds."""

import runpy
import tomllib
from pathlib import Path

import pytest

import boundcheck

ROOT = Path(__file__).parents[2]
CATALOGUE = ROOT / "boundcheck" / "catalog"
MISTAKES = sorted(
    path.name.removesuffix("-corrected.claim.toml") for path in CATALOGUE.glob("dp-*-corrected.*")
)


def search(claim):
    return boundcheck.check(claim, examples=False, effort="quick")


def test_there_are_six_mistakes():
    assert len(MISTAKES) == 6


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_refuted_by_an_event_and_its_twin_holds(mistake):
    result = search(mistake)
    assert result.verdict == "refuted"
    labels = {label for label, _ in result.counterexample.explanation.facts}
    assert labels >= {"Dataset S", "Dataset S'", "Event", "Pr[event on S]", "Pr[event on S']"}
    assert search(f"{mistake}-corrected").verdict == "holds"


def test_the_classical_gaussian_formula_fails_only_past_8():
    assert search("dp-classical-gaussian").verdict == "holds"
    assert float(search("dp-large-epsilon").counterexample.case["eps"]) > 8.4


def test_lemma_f5_is_reached_to_the_ratio_of_the_triangle():
    result = search("lei-lem-F.5")
    assert result.verdict == "holds"
    assert 0.44 <= result.ratio <= 0.4478
    assert search("lei-lem-F.5-small-constant").verdict == "refuted"


def test_proposition_f2_is_vacuous_up_to_75_records():
    fields = tomllib.loads((CATALOGUE / "lei-prop-F.2.claim.toml").read_text())
    del fields["example"]
    fields["vars"]["n"]["max"] = 75
    result = search(boundcheck.Claim(**fields))
    assert (result.verdict, result.cases) == ("inconclusive", 0)
    assert "no case" in result.reason
    assert fields["assume"][1] in result.reason


def test_the_example_refutes_the_renyi_accountant_and_passes_the_other(capsys):
    pytest.importorskip("dp_accounting")
    runpy.run_path(str(ROOT / "examples" / "audit_dp_accounting.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "rdp_epsilon: refuted" in printed
    assert "it reports 2.166, and the truth is 4.377" in printed
    assert "pld_epsilon: holds" in printed


def test_a_whole_number_reaches_a_parameter_annotated_int_as_an_int():
    seen = set()

    def accountant(steps: int, z: float, plain, *, rounds: "int | None"):
        seen.add(tuple(map(type, (steps, z, plain, rounds))))
        return sum(z for _ in range(steps))

    claim = boundcheck.Claim(
        claim="accountant(k, k, k, rounds=2 * k) <= 20",
        functions={"accountant": accountant},
        vars={"k": {"min": 1, "max": 9, "integer": True}},
    )
    assert search(claim).verdict == "refuted"
    assert seen == {(int, float, float, int)}


def test_a_new_name_gives_way_to_a_users_own():
    claim = boundcheck.Claim(
        claim="tradeoff(finite) + observed <= zcdp",
        functions={"tradeoff": lambda x: x},
        vars={"finite": {"min": 0, "max": 1}},
        let={"observed": "1", "zcdp": "2"},
    )
    assert search(claim).verdict == "holds"


@pytest.mark.parametrize(("slack", "verdict"), [("1.01", "holds"), ("0.99", "refuted")])
def test_a_loop_of_mechanisms_is_composed(slack, verdict):
    schedule = "compose(gaussian(noise_std=1 / (e + 1), sensitivity=s) for e in range(k) if e != 1)"
    claim = boundcheck.Claim(
        claim=f"zcdp({schedule}) <= {slack} * s^2 / 2 * (k * (k + 1) * (2 * k + 1) / 6 - 4)",
        vars={"k": {"min": 2, "max": 6, "integer": True}, "s": {"min": 0.1, "max": 2}},
    )
    assert search(claim).verdict == verdict


def noisy_vote(bound, shown="w"):
    """One example is drawn, and the sign of its slope is told truly three times out of four."""
    return boundcheck.Claim(
        setting="neighbors",
        losses=["lipschitz"],
        algorithm={"step": "w = sign(grad(f, zero)[0] + 1e-9) * (2 * bernoulli(3 / 4) - 1)"},
        vars={"T": {"min": 1, "max": 2}, "n": {"min": 1, "max": 3}, "d": {"min": 1, "max": 1}},
        assume=["all(grad(f, zero)[0] + 1e-9 != 0 for f in Z)"],
        claim=f"dp_epsilon(observed({shown}, {shown}2), 0) <= {bound}",
    )


def test_the_privacy_of_a_users_own_algorithm_is_searched_over_datasets():
    tight = search(noisy_vote("log(1 + 2 / n)"))
    assert (tight.verdict, tight.ratio) == ("holds", pytest.approx(1))
    broken = search(noisy_vote("log(1 + 1.9 / n)"))
    assert broken.verdict == "refuted"
    assert dict(broken.counterexample.explanation.facts)["Event"] in ("the value is 1", "the value is -1")


def test_observing_the_whole_path_costs_each_step():
    assert search(noisy_vote("log(1 + 2 / n)", "path")).verdict == "refuted"
    assert search(noisy_vote("T * log(1 + 2 / n)", "path")).verdict == "holds"


@pytest.mark.parametrize(
    ("mechanism", "message"),
    [
        ("compose(gaussian(1, 1))", "needs `times`"),
        ("compose([1, 2])", "not mechanisms"),
        ("compose([gaussian(1, 1), 2])", "stands beside"),
        ("finite(p=1, q=[1])", "a sequence is needed"),
        ('noisy_sgd(noise_multiplier=1, rate=0.1, sampling="poisson", adjacency="replace")', "or `epochs`"),
        ('noisy_sgd(1, 1, 9, 3, 3, "poisson", "replace", epochs=1)', "in place of `steps`"),
        ('noisy_sgd(1, 1, 9, 3, 3, "shuffle", "replace", group=2)', "`group` is for"),
    ],
)
def test_a_mechanism_that_is_written_wrongly_is_a_load_error(mechanism, message):
    with pytest.raises(boundcheck.InputError, match=message):
        boundcheck.Claim(claim=f"zcdp({mechanism}) <= 1")


@pytest.mark.parametrize(("delta", "verdict"), [("6.1e-7", "refuted"), ("1.66e-6", "holds")])
def test_a_thresholded_key_leaks_more_than_an_audit_can_see(delta, verdict):
    claim = boundcheck.Claim(
        claim=f"dp_delta(finite(p=[1 - released, released], q=[1, 0]), 1) <= {delta}",
        let={"released": "exp(-13) / (1 + exp(-1))"},
    )
    assert search(claim).verdict == verdict


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/data/privacy/*-false.*")), ids=lambda path: path.name
)
def test_a_false_claim_about_a_mechanism_is_refuted(path):
    """benchmarks/privacy.py searches the true twins too, which takes longer."""
    result = search(path)
    assert result.verdict == "refuted"
    assert "So" in {label.split(": ")[-1] for label, _ in result.counterexample.explanation.facts}
