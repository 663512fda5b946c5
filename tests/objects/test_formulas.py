"""Formulas about functions, operators and sets, against values worked out by hand."""

from fractions import Fraction

import numpy as np
import pytest

from boundcheck import Claim, InputError
from boundcheck.kernel import reals
from boundcheck.kernel.judge import judge
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions
from boundcheck.solvers.oracles import oracles


def function(*words):
    return {"type": "function", "is": list(words)}


def operator(*words):
    return {"type": "operator", "is": list(words)}


SQUARE, ABS = {"kind": "square", "b": 3}, {"kind": "absolute"}
TWIST = {"matrix": [[0, 1], [-1, 0]], "offset": [-2, 1]}
BEND = {"kind": "huber", "a": [1, 0], "scale": "3/2"}
UNKNOWNS = {
    "p": (function("strongly_convex(1)", "smooth(1)"), SQUARE),
    "q": (function("smooth(1/2)"), {"kind": "huber", "scale": "1/2"}),
    "g": (function("convex"), ABS),
    "k": (function(), [{"kind": "phase"}, {"kind": "linear", "scale": 1}]),
    "s": (function(), {"kind": "sigmoid", "offset": 2}),
    "v": (function("pl"), {"kind": "spline", "knots": [0, 1, 2, 3], "slopes": [0, 2, 0, 0], "ridge": 1}),
    "r": (function("convex"), {"kind": "square", "a": [1, 0], "b": 3, "ridge": 1}),
    "A": (operator("monotone", "lipschitz(1)"), TWIST),
    "B": (operator("monotone"), {"matrix": [[0]], "gradient": ABS}),
    "N": (
        operator("nonexpansive"),
        {"matrix": [[0]], "offset": [3], "gradient": {"kind": "huber"}, "factor": -1},
    ),
    "K": (operator("monotone"), {"points": [[0], [1], [1]], "values": [[-1], [2], [0]]}),
    "C": ({"type": "set"}, {"hull": [[0, 0], [2, 0], [0, 2], ["1/2", "1/2"]]}),
    "I": ({"type": "set"}, {"hull": [[1], [2]]}),
    "x": ("point", [3, 2]),
}


def claim_about(formula, **changed):
    names = [
        name
        for name in UNKNOWNS
        if name in formula.replace("(", " ").replace(")", " ").translate(GAPS).split()
    ]
    example = {name: changed.get(name, UNKNOWNS[name][1]) for name in names}
    return Claim(f"{formula} <= 0", vars={name: UNKNOWNS[name][0] for name in names}, example=[example])


GAPS = str.maketrans(",=[]", "    ")


def judged(claim):
    return judge(claim.problem_of(claim.examples[0]), claim.examples[0], oracles())


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("(2 * p - g / 2 + 1)(1)", "9/2"),
        ("mean([p, g])(1)", "3/2"),
        ("argmin(p + g)[0]", 2),
        ("argmin(p + ridge(2) - linear(3))[0]", 2),
        ("argmin(p + g - g)[0]", 3),
        ("argmin(p - q)[0]", "7/2"),
        ("prox(0 - q, 1 / 4, 1)[0]", "1/2"),
        ("env(g + linear(2), 0, 1)", "-1/2"),
        ("argmin(p, within=I)[0]", 2),
        ("infimum(p + g)", "5/2"),
        ("infimum(k)", -1),
        ("infimum(k, within=I)", 1),
        ("infimum(s)", 2),
        ("argmin(v)[0]", 0),
        ("argmin(r + linear(0 - x), within=C)[0]", 2),
        ("argmin(r + linear(x - 4), within=C)[1]", "2/3"),
        ("project(x, onto=C)[0]", "3/2"),
        ("lmo(C, 0 - x)[0]", 2),
        ("diameter(C)^2", 8),
        ("(x / 3 in C) + 2 * (x not in C) + 4 * (project(sqrt(2) * x, onto=C) in C)", 7),
        ("(2 * A)(x)[1]", -4),
        ("resolvent(A, x, 1)[0]", 2),
        ("root(A)[1]", 2),
        ("root(A, within=C)[0]", 2),
        ("root(A + grad(r))[0]", 2),
        ("fixed_point(A)[1]", "3/2"),
        ("resolvent(B, 1 / 2, 1)[0] + resolvent(B, 3, 1)[0]", 2),
        ("fixed_point(N)[0]", 2),
        ("K(1)[0] + root(K)[0] + resolvent(K, 5, 2)[0]", 4),
    ],
)
def test_both_arithmetics_give_the_value(formula, value):
    claim = claim_about(formula)
    found = judged(claim)
    assert found.lhs == reals.rational(Fraction(value))
    problem = claim.problem_of(found.case)
    with np.errstate(all="ignore"):
        on_floats = FloatEvaluator(batch_of(problem, found.case), FloatOptions()).array(problem.claim.lhs)
    assert on_floats.item() == pytest.approx(float(Fraction(value)), abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "changed", "status"),
    [
        ("infimum(g - linear(2))", {}, "outside"),
        ("root(A)[0]", {"A": {"matrix": [[1, 0], [0, 0]], "offset": [0, 1]}}, "outside"),
        ("prox(0 - q, 0, q(0) + 2)[0]", {}, "undefined"),
        ("resolvent(N, 0, N(0)[0] / 3)[0]", {}, "undefined"),
        ("resolvent(A, x, 0)[0]", {}, "undefined"),
        ("K(2)[0]", {}, "undecided"),
        ("argmin(p - q)[0]", {"q": {"kind": "logistic"}}, "undecided"),
    ],
)
def test_a_missing_value_refutes_nothing(formula, changed, status):
    assert judged(claim_about(f"{formula} + 100", **changed)).status == status


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("argmin(p - g)[0]", "whose words make it convex"),
        ("argmin(p - 3 * q)[0]", "whose words make it convex"),
        ("prox(k, 0, 1)[0]", "weakly convex"),
        ("prox(0 - q, 0, 2)[0]", "step below 2"),
        ("resolvent(N, 0, 1)[0]", "step below 1"),
        ("resolvent(U, x, 1)[0]", 'U = { type = "operator"'),
        ("project(x, onto=U)[0]", 'U = "set"'),
        ("grad(U, x)[0]", 'U = { type = "function"'),
        ("sum(x[0] for i in range(U))", "integer = true"),
        ("(p * g)(0)", "cannot join a loss and a loss"),
        ("(A + r)(x)[0]", "cannot join an operator and a loss"),
        ("radius(C)", "needs a ball"),
        ("root(r)[0]", "where an operator is needed"),
    ],
)
def test_a_formula_without_a_meaning_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        claim_about(formula)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"losses": ["smooth(0)"]}, "Make it positive"),
        ({"losses": ["convex(1)"]}, "takes no constant"),
        ({"losses": ["smooth(L"]}, "brackets do not close"),
        ({"losses": ["smooth(1)", "smooth(2)"]}, "twice"),
        ({"losses": ["holder_smooth(2, H)"]}, "at most 1"),
        ({"losses": ["smooth(f)"]}, "Rename it"),
        ({"losses": ["bounded_variance"]}, "field `risk`"),
        ({"risk": ["convex"]}, 'setting = "dataset"'),
        ({"vars": {"u": {"type": "point", "in": "C"}}}, "not the name of one set"),
        ({"vars": {"A": operator("convex")}}, "unknown word"),
    ],
)
def test_a_bad_word_is_refused_with_its_remedy(fields, message):
    with pytest.raises(InputError, match=message):
        Claim("f(0) <= 0", setting="function", **fields)


@pytest.mark.parametrize(
    "name",
    [
        "ridge",
        "linear",
        "infimum",
        "resolvent",
        "root",
        "fixed_point",
        "diameter",
        "lmo",
        "risk",
        "alpha",
        "sigma",
    ],
)
def test_a_new_name_gives_way_to_the_users_own(name):
    fields = {"setting": "function", "losses": ["smooth"]}
    as_let = Claim(f"{name} <= 0", let={name: "f(1)"}, example=[{"f": SQUARE}], **fields)
    as_variable = Claim(
        f"{name} <= 0", vars={name: {"min": 0, "max": 3}}, example=[{"f": SQUARE, name: 2}], **fields
    )
    as_function = Claim(
        f"{name}(1) <= 0", functions={name: lambda x: 2 * x}, example=[{"f": SQUARE}], **fields
    )
    assert [judged(claim).lhs for claim in (as_let, as_variable, as_function)] == [2, 2, 2]


@pytest.mark.parametrize(("lam", "status"), [("1/2", "holds"), ("2/3", "outside")])
def test_a_formula_in_a_word_bounds_the_function(lam, status):
    example = {"f": SQUARE, "lam": lam}
    claim = Claim("0 <= f(0)", setting="function", losses=["strongly_convex(2 * lam)"], example=[example])
    assert judged(claim).status == status


@pytest.mark.parametrize(
    ("words", "value", "status"),
    [
        (["monotone", "nonexpansive"], TWIST, "holds"),
        (["cocoercive"], TWIST, "outside"),
        (["strongly_monotone"], TWIST, "outside"),
        (["cocoercive(1/2)"], {"matrix": [[1, 1], [-1, 1]]}, "holds"),
        (["cocoercive(0.501)"], {"matrix": [[1, 1], [-1, 1]]}, "outside"),
        (["cocoercive(1)"], {"matrix": [[1, 0], [0, 0]]}, "holds"),
        (["monotone"], {"gradient": ABS, "factor": -1}, "outside"),
        # Within the bend the Jacobian is [[3/2, 1], [-1, 0]], whose singular values are 2 and 1/2.
        (["monotone", "lipschitz(2)"], {**TWIST, "gradient": BEND}, "holds"),
        (["monotone", "lipschitz(1.999)"], {**TWIST, "gradient": BEND}, "outside"),
        (["monotone"], {**TWIST, "gradient": BEND, "factor": -1}, "outside"),
        (["lipschitz"], {"points": [[0], [0]], "values": [[0], [1]]}, "outside"),
    ],
)
def test_an_operator_must_be_in_its_class(words, value, status):
    assert (
        judged(Claim("0 <= norm(A(0))", vars={"A": operator(*words)}, example=[{"A": value}])).status
        == status
    )


def test_a_table_that_meets_two_words_pair_by_pair_is_refused():
    table = {"points": [[0, 0], [1, 0], ["1/2", 0]], "values": [[0, 0], [0, 0], [0, "1/2"]]}
    with pytest.raises(InputError, match="two classes"):
        Claim("norm(A(0)) <= 1", vars={"A": operator("monotone", "nonexpansive")}, example=[{"A": table}])


def test_a_risk_may_be_convex_while_a_loss_is_not():
    losses = [{"kind": "cap"}, {"kind": "linear", "ridge": 1}]
    fields = {"setting": "dataset", "risk": ["convex"]}
    statuses = [
        judged(
            Claim(
                "F_S(argmin(F_S + ridge(1))) <= F_S(0)", example=[{"Z": losses, "counts": counts}], **fields
            )
        ).status
        for counts in ([1, 1], [2, 1])
    ]
    assert statuses == ["holds", "outside"]


@pytest.mark.parametrize(
    ("formula", "changed", "limit"),
    [
        ("A(0)[0]", {"A": {"matrix": np.ones((41, 41), dtype=int).tolist()}}, "limit of 40"),
        ("A(0)[0]", {"A": {"matrix": np.eye(101, dtype=int).tolist()}}, "limit of 100"),
        ("diameter(I)", {"I": {"hull": [[each] for each in range(201)]}}, "limit of 200"),
    ],
)
def test_an_object_past_a_limit_is_refused(formula, changed, limit):
    with pytest.raises(InputError, match=limit):
        claim_about(formula, **changed)


GENTLE = {"kind": "huber", "scale": "1/4"}
WEAK = function("weakly_convex(rho)")


@pytest.mark.parametrize(
    ("formula", "declared", "example", "defined", "undefined"),
    [
        ("argmin(h + ridge(1))", WEAK, GENTLE, 1, 2),
        ("argmin(ridge(1) - h / 2)", function("smooth(rho)"), GENTLE, 2, 3),
        ("argmin(ridge(1) + (2 - rho) * h)", function("convex", "lipschitz(rho)"), GENTLE, 2, 3),
        ("argmin(ridge(1) + (1 - rho) * h)", function("convex", "smooth(1)"), GENTLE, 2, 3),
        ("argmin(sum(a[k] * h for k in range(2)) + ridge(3))", WEAK, GENTLE, 1, 2),
        ("argmin(sum([h, h]) + ridge(2))", WEAK, GENTLE, 1, 2),
        ("prox(h, 1, 1)", WEAK, GENTLE, "1/2", 1),
        ("prox(mean(h), 1, 1)", {**WEAK, "length": 2}, [[GENTLE], [GENTLE]], "1/2", 1),
        ("resolvent(h, 1, 1)", operator("lipschitz(rho)"), {"matrix": [["1/4"]]}, "1/2", 1),
        ("resolvent(-1 * h, 1, 1)", operator("cocoercive(rho)"), {"matrix": [["1/4"]]}, 2, 1),
    ],
)
def test_the_words_with_the_cases_constants_say_where_a_problem_is_convex(
    formula, declared, example, defined, undefined
):
    """The function itself would allow more, each time."""
    weights = {"a": {"min": 0, "max": 2, "length": 2}} if "a[k]" in formula else {}
    for rho, status in ((defined, "holds"), (undefined, "undefined")):
        claim = Claim(
            f"{formula}[0] <= 9",
            vars={"h": declared, "rho": {"min": 0.1, "max": 9}, **weights},
            example=[{"h": example, "rho": rho, **dict.fromkeys(weights, (1, 2))}],
        )
        found = judged(claim)
        assert found.status == status
        problem = claim.problem_of(found.case)
        with np.errstate(all="ignore"):
            lhs = FloatEvaluator(batch_of(problem, found.case), FloatOptions()).array(problem.claim.lhs)
        assert np.isnan(lhs.item()) == (status == "undefined")


def test_a_risks_own_words_make_its_problem_convex():
    losses = [{"kind": "cap"}, {"kind": "linear", "ridge": "1/2"}]
    claim = Claim(
        "argmin(F_S + ridge(rho))[0] <= 9",
        setting="dataset",
        risk=["weakly_convex"],
        example=[{"Z": losses, "counts": [1, 1], "rho": "1/2"}],
    )
    assert judged(claim).status == "holds"


@pytest.mark.parametrize(("word", "sign"), [("strongly_monotone(2)", "+"), ("cocoercive(1/2)", "- 1/4 *")])
def test_a_table_has_the_slopes_of_its_word(word, sign):
    table = {"points": [[0], [1]], "values": [[0], [2]]}
    claim = Claim(
        f"resolvent(grad(ridge(-2 if {sign == '+'} else 0)) {sign} A, 0, 1)[0] <= 0",
        vars={"A": operator(word)},
        example=[{"A": table}],
    )
    assert judged(claim).status == "holds"
