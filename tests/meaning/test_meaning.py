"""The package against brute force, on a slice of the generated claims. benchmarks/meaning.py runs more."""

from contextlib import suppress

import pytest

from tests.meaning import comparison, product
from tests.meaning.arithmetic import TooLargeError
from tests.meaning.grammar import generate
from tests.meaning.productions import ALWAYS_BRANCHES, BRANCHES, LEAVES, SEQUENCES
from tests.meaning.reference import FAULTS, meaning

SEED, CLAIMS, PARTS = 0, 480, 8
_SEARCHED_FOR_RARE_CONSTRUCTS = 5000
_COULD_TELL = {"reused draw": {"draw in step"}, "sorted sample": {"S[i]", "S2[i]", "S beside S2"}}

_ROWS = [row for table in (LEAVES, BRANCHES, ALWAYS_BRANCHES) for rows in table.values() for row in rows]
_WITH_DATA = ("dataset", "neighbors", "population")
# fmt: off
CONSTRUCTS = {
    *(row.construct for row in (*_ROWS, *SEQUENCES) if row.construct),
    "numbers", "function", *_WITH_DATA,
    "sgd", "gd", "adagrad_norm", "arbitrary", "table", "no_algorithm", "several algorithms",
    *(f"{sampling} in {setting}" for sampling in ("iid", "shuffle", "cyclic") for setting in _WITH_DATA),
    "batch", "domain ball", "domain convex", "a table in numbers", "objects in a table", "pasted signs",
    "start", "output", "step_size", "assume", "no E where nothing is drawn",
    "a point as state", "a number as state", "local name", "local loss", "local list", "w assigned twice",
    "let", "let used again", "let that draws", "let that reads a loop or a table",
    "several for clauses", "filter", "draw in a filter", "draw in nested loops", "a draw for each example",
    *(f"draw in {place}" for place in ("start", "init", "step", "output", "function", *_WITH_DATA)),
    "a law in a table", "a law that depends on the run", "draw(S)",
    "a loss twice in Z", "a count of 0", "a probability of 0", "d = 2", "tie", "<=", ">=", "==", "<", ">",
}
# fmt: on


def compared(index):
    fields = generate(SEED, index).fields
    found = comparison.compare(fields)
    replay = f"python -m benchmarks.meaning --seed {SEED} --start {index} --claims 1"
    assert found.kind != comparison.DISAGREED, f"{replay}\n{comparison.report(fields, found)}"
    return found


def sides(index, fault=None):
    with suppress(TooLargeError):
        return meaning(generate(SEED, index).fields, fault).sides
    return None


@pytest.mark.parametrize("part", range(PARTS))
def test_the_package_agrees_with_brute_force(part):
    found = [compared(index) for index in range(part, CLAIMS, PARTS)]
    # A package that refused every claim would never disagree.
    assert sum(each.kind == comparison.REFUSED for each in found) <= 0.05 * len(found)
    assert sum(each.kind == comparison.AGREED and not each.floats_skipped for each in found) >= len(found) / 2


def test_sampled_intervals_cover_brute_force():
    found = [comparison.compare_sampled(generate(SEED, index).fields) for index in range(CLAIMS // PARTS * 2)]
    assert [each.detail for each in found if each.kind == comparison.DISAGREED] == []
    assert sum(each.kind == comparison.AGREED for each in found) >= len(found) / 2


@pytest.mark.parametrize("formula", ["E(k, knowing=1 / h)", "Var(k, knowing=[1 / h, 2], given=k < 2)"])
@pytest.mark.parametrize(("h", "kind"), [(0, comparison.UNDEFINED), (1, comparison.AGREED)])
def test_what_is_known_is_read_even_if_it_is_not_random(formula, h, kind):
    fields = {"vars": {"h": {"min": 0, "max": 1}}, "random": {"k": "coin(1 / 3)"}, "example": [{"h": h}]}
    assert comparison.compare({"claim": f"{formula} <= 1", **fields}).kind == kind


def test_every_construct_is_in_a_claim_whose_sides_are_compared():
    unreached = set(CONSTRUCTS)
    for index in range(_SEARCHED_FOR_RARE_CONSTRUCTS):
        constructs = generate(SEED, index).constructs
        if constructs & unreached and compared(index).kind == comparison.AGREED:
            unreached -= constructs
        if not unreached:
            break
    assert not unreached


@pytest.mark.parametrize("fault", FAULTS)
def test_the_slice_tells_a_wrong_meaning_from_the_right_one(fault):
    telling = 0
    for index in range(CLAIMS):
        if not generate(SEED, index).constructs & _COULD_TELL[fault]:
            continue
        right, wrong = sides(index), sides(index, fault)
        telling += bool(right and wrong) and abs(float(right[0]) - float(wrong[0])) > 1e-3
        if telling == 2:
            break
    assert telling == 2


@pytest.mark.parametrize("fault", product.PLANTED, ids=" on ".join)
def test_a_fault_that_is_planted_in_the_package_is_found(fault, monkeypatch):
    kind, evaluator = fault
    monkeypatch.setattr(*product.PLANTED[fault])
    for index in range(CLAIMS):
        claim = generate(SEED, index)
        if claim.constructs & _COULD_TELL[kind]:
            found = comparison.compare(claim.fields)
            if found.kind == comparison.DISAGREED and f"\n{evaluator}: " in found.detail:
                return
    pytest.fail("no claim of the slice shows it")


@pytest.mark.parametrize(
    ("answer", "floats"),
    [
        (("holds", (("1/3", "1/3"), ("1", "1"))), (0.25, 1.0)),
        (("holds", (("0", "1"), ("1", "1"))), (0.25, 1.0)),
        (("refuted", (("1/4", "1/4"), ("1", "1"))), (0.25, 1.0)),
        (("undecided", (("1/4", "1/4"), ("1", "1"))), (0.25, 1.0)),
        (("undefined", (("-inf", "inf"), ("1", "1"))), (0.25, 1.0)),
        (("outside", None), (0.25, 1.0)),
        (("holds", (("1/4", "1/4"), ("1", "1"))), (0.2501, 1.0)),
        (("holds", (("1/4", "1/4"), ("1", "1"))), (float("nan"), 1.0)),
        (("holds", (("1/4", "1/4"), ("1", "1"))), ()),
    ],
)
def test_a_wrong_answer_is_a_disagreement(answer, floats, monkeypatch):
    fields = {"claim": "x^2 <= 1", "vars": {"x": {"min": 0, "max": 1}}, "example": [{"x": 0.5}]}
    assert comparison.compare(fields).kind == comparison.AGREED
    monkeypatch.setattr(comparison.product, "exact_answer", lambda claim: answer)
    monkeypatch.setattr(comparison.product, "float_sides", lambda claim, merged: floats)
    assert comparison.compare(fields).kind == comparison.DISAGREED
