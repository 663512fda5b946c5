"""Certificates that the finder would never write."""

from dataclasses import replace
from functools import cache

import pytest

from boundcheck import Claim, catalog
from boundcheck.kernel.proof.certificate import Argument, Citation, Lemma, Plan, Summand
from boundcheck.language.proofs import WrittenPlan, WrittenProof
from tests.proof.attempts import ROOT, attempt

GENUINE = ["hrs-expansive-convex", "notes-erm-argument", "subgradient-best-iterate", "lei-lem-4.3-step"]
DENIAL = "the goal fails"
X, K = {"x": {"min": -1, "max": 1}}, {"k": {"min": 0, "max": 3, "integer": True}}
DRAWS = {"setting": "dataset", "algorithm": "sgd"}


@cache
def genuine(name):
    claim = catalog.load(name if name in catalog.files() else str(ROOT / "examples" / f"{name}.claim.toml"))
    (proof,), _ = attempt(claim, 60_000)
    return claim, proof


def damaged(argument):
    """Each has one fault, at the first place where that can stand."""
    summands, cases = argument.summands, argument.cases
    if len(summands) > 1:
        *others, last = summands
        yield (
            "scaled",
            replace(argument, summands=(*others, replace(last, multiplier=f"2*({last.multiplier})"))),
        )
        yield "dropped summand", replace(argument, summands=tuple(others))
        yield "swapped fact", replace(argument, summands=(*others, replace(last, facts=others[0].facts)))
    for kind, factor in (("negated", "-1"), ("all zero", "0")) if summands else ():
        every = (replace(each, multiplier=f"{factor}*({each.multiplier})") for each in summands)
        yield kind, replace(argument, summands=tuple(every))
    if cases:
        yield "dropped case", replace(argument, cases=cases[1:])
        yield from ((kind, replace(argument, cases=(each, *cases[1:]))) for kind, each in damaged(cases[0]))
    steps = argument.steps
    for place in [place for place, step in enumerate(steps) if isinstance(step, Lemma)][:1]:
        for kind, each in [("unargued lemma", Argument()), *damaged(steps[place].argument)]:
            lemma = replace(steps[place], argument=each)
            yield kind, replace(argument, steps=(*steps[:place], lemma, *steps[place + 1 :]))


@pytest.mark.parametrize("name", GENUINE)
def test_a_damaged_argument_is_rejected(name):
    claim, proof = genuine(name)
    judgement, kinds = proof.judged(claim.spec), set()
    assert judgement.proved
    for goal, argument in (each for each in judgement.accepted if each[0].is_main):
        for kind, forged in damaged(argument):
            kinds.add(kind)
            assert (
                replace(proof, arguments={**proof.arguments, goal.title: (forged,)})
                .judged(claim.spec)
                .failure
            ), kind
    assert kinds >= {"scaled", "dropped summand", "swapped fact", "negated", "all zero"}


@pytest.mark.parametrize("name", GENUINE)
def test_another_claims_arguments_are_rejected(name):
    claim, proof = genuine(name)
    for other in (each for each in GENUINE if each != name):
        assert replace(proof, arguments=genuine(other)[1].arguments).judged(claim.spec).failure


def judged(claim, *summands, plan=None, **parts):
    argument = Argument(summands=tuple(Summand(*each) for each in summands), **parts)
    written = WrittenProof(
        next(iter(claim.problems)), WrittenPlan(rest=plan or Plan()), {"the claim": (argument,)}
    )
    return written.judged(claim.spec)


def test_a_written_certificate_is_accepted():
    assert judged(Claim("2 * x <= 1 + x^2", vars=X), ("1", (DENIAL,)), ("1", (), "1 - {x}")).proved


@pytest.mark.parametrize(
    ("formula", "summands", "objection"),
    [
        ("2 * x < 1 + x^2", [("1", (DENIAL,)), ("1", (), "1 - {x}")], "plainly positive"),
        ("x >= 0", [("1", (DENIAL,)), ("{x}",)], "may be negative"),
        ("x > 0", [("1", (DENIAL,)), ("1 / {x}", (), "{x}")], "may be 0"),
        ("x >= 0", [("1", (DENIAL,)), ("1", ("x >= 0",))], "not a fact"),
        ("x >= 0", [("1", (DENIAL,), "0")], "plainly positive"),
        ("x >= 0", [("{y}", (DENIAL,))], "nothing called"),
        ("x >= 0", [], "plainly positive"),
    ],
)
def test_a_wrong_identity_is_rejected(formula, summands, objection):
    assert objection in judged(Claim(formula, vars=X), *summands).failure


def test_a_case_cannot_be_left_out():
    claim, half = (
        Claim("x >= 0", vars=X),
        Argument(summands=(Summand("1", (DENIAL,)), Summand("1", ("the case x >= 0",)))),
    )
    assert "1 cases of 2" in judged(claim, split="{x}", cases=(half,)).failure
    assert "not a fact" in judged(claim, split="{x}", cases=(half, half)).failure


def test_no_mean_is_taken_over_the_outcome_that_a_lemma_fails_on():
    """Otherwise each number would be at most its mean."""
    denial = Argument(summands=(Summand("1", (DENIAL + "'",)),))
    lemma = Lemma("low", "E({F_S(path[T])}) - {F_S(path[T])}", ">=", denial)
    assert "and not to 0" in judged(Claim("worst(F_S(w)) <= E(F_S(w))", **DRAWS), steps=(lemma,)).failure


def test_the_index_of_an_empty_sum_leaves_no_fact():
    claim = Claim("sum(1 for i in range(k)) >= 1", vars=K)
    assert (
        "not a fact" in judged(claim, ("1", (DENIAL,)), ("1", ("i >= 0",)), ("1", ("i <= -1 + k",))).failure
    )


@pytest.mark.parametrize("values", [(1, 2, 3), (1, 1, 2, 3), (1, 2, 3, 4), ()])
def test_some_values_are_not_all_values(values):
    assert not judged(Claim("k >= 1", vars=K), plan=Plan(each={"k": values})).proved


@pytest.mark.parametrize(
    ("ranges", "tree"),
    [("0 ; 1 ; {x}", "."), ("-1 ; 1 ; {x}", "!"), ("-1 ; 1 ; {x}", "0:0 . ."), ("-1 ; 1 ; {x}", "0- . ."),
     ("-1 ; 1 ; {x}", "0+ . ."), ("-1 ; 1 ; {x}", "0:0"), ("", ".")],
)  # fmt: skip
def test_boxes_must_cover_the_range(ranges, tree):
    step = Citation("boxes", ("{x}", ">=", ranges, tree))
    found = judged(
        Claim("x >= 0", vars=X), ("1", (DENIAL,)), ("1", ("interval arithmetic: x >= 0",)), steps=(step,)
    )
    assert "box" in found.failure or "range" in found.failure


def nested(depth):
    return Argument(steps=(Lemma("deep", "{x}", ">=", nested(depth - 1)),)) if depth else Argument()


WIDE = "(1 + {a} + {b} + {c} + {x})"


@pytest.mark.parametrize(
    ("summands", "steps"),
    [
        ([("9**9**9**9",)], ()),
        ([("((2**150)**150)**150",)], ()),
        ([("({x}**150)**150",)], ()),
        ([("2**-1",)], ()),
        ([(WIDE + "**150",)], ()),
        ([("1", (), WIDE + "**4")] * 100_000, ()),
        ([("9" * 50_000,)], ()),
        ([("(" * 40_000 + "1" + ")" * 40_000,)], ()),
        ([("-" * 90_000 + "1",)], ()),
        ([("{" * 1_000_000,)], ()),
        ([("__import__('os')",)], ()),
        ([], nested(100).steps),
    ],
    ids=range(12),
)
def test_a_huge_certificate_is_refused(summands, steps):
    claim = Claim("a + b + c + x >= 0", vars=dict.fromkeys("abcx", X["x"]))
    assert judged(claim, *summands, steps=steps).failure


@pytest.mark.parametrize(
    "plan", [Plan(powers={"n": 10**9}), Plan(each={"T": (10**9,)}), Plan(each={"T": tuple(range(1, 99))})]
)
def test_a_huge_plan_is_refused(plan):
    assert judged(Claim("E(norm(sum(path))) <= n", **DRAWS), plan=plan).failure
