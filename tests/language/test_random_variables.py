"""Random variables, sequences and information, against closed forms and scipy."""

import math
import re
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

import boundcheck
from boundcheck import Claim, InputError, strategies
from boundcheck.checks.check import evaluate_examples
from boundcheck.cli.inline import fields_of
from boundcheck.language.claim import parse_claim
from boundcheck.language.latex import formula_latex
from boundcheck.language.syntax import ParsedFormula
from tests.judging import certified, ends
from tests.meaning.product import exact_answer, float_sides

UNIT = {"min": 0, "max": 1}
COIN = {"values": [0, 1], "probs": ["2/3", "1/3"]}
HOEFFDING = {
    "claim": "Pr(mean(X) - E(mean(X)) >= s) <= exp(-2.2 * n * s^2)",
    "random": {"X": {**UNIT, "length": "n"}},
    "vars": {"s": {"min": 0, "max": 0.5}},
}
TWO_LINES = [{"kind": "linear"}, {"kind": "linear", "a": [-1]}]


def assert_value(expected, formula, example=None, **fields):
    claim = Claim(f"{formula} <= 10^9", example=[example or {}], **fields)
    _, (ends, _) = exact_answer(claim)
    found = [*(float(Fraction(end)) for end in ends), float_sides(claim)[0]]
    assert found == pytest.approx([expected] * 3, rel=1e-9, abs=1e-300)


def test_ten_thousand_copies_are_enumerated_by_their_counts():
    tail = stats.binom.sf(3499, 10_000, 1 / 3)
    assert_value(tail, "Pr(sum(X) >= 3500)", {"n": 10_000, "X": COIN}, random=HOEFFDING["random"])


@pytest.mark.parametrize(
    ("formula", "n", "expected"),
    [
        ("Pr(sum(X[i] for i in range(n)) >= 120)", 300, stats.binom.sf(119, 300, 1 / 3)),
        ("E(sum(1 for i in range(len(X)) if X[i] > 0)^2)", 300, 100**2 + 200 / 3),
        ("E(sum(X[i] * X[j] for i in range(n) for j in range(n)))", 300, 100**2 + 200 / 3),
        ("Pr(all(X[i] == 0 for i in range(n)))", 100, (2 / 3) ** 100),
        ("E([X[i] + 1 for i in range(n)][7] * X[7])", 9, 2 / 3),
        # In these the position itself matters.
        ("E(sum(X[i] - E(X[i]) for i in range(n))^2)", 3, 2 / 3),
        ("E(sum(E(X[i], knowing=X[0]) for i in range(n))^2)", 3, 2 / 9 + 1),
        ("E(sum(E(X[0], knowing=X[i]) for i in range(n))^2)", 3, 2 / 9 + 1),
        ("E(sum(X[i] * worst(X[i] - X[0]) for i in range(n)))", 3, 2 / 3),
        ("E(sum(i * X[i] for i in range(n)))", 3, 1),
        ("E(sum(X[i] for i in range(n - 1)))", 3, 2 / 3),
        ("E(sum(X[i] for i in range(1, n)))", 3, 2 / 3),
    ],
)
def test_a_loop_over_positions_is_enumerated_by_counts_where_it_reads_only_the_entry(formula, n, expected):
    assert_value(expected, formula, {"n": n, "X": COIN}, random=HOEFFDING["random"])


@pytest.mark.parametrize(
    ("formula", "law", "expected"),
    [
        ("Pr(X <= 7)", "binomial(30, 1 / 3)", stats.binom.cdf(7, 30, 1 / 3)),
        ("entropy(X)", "binomial(30, exp(-1))", stats.binom.entropy(30, math.exp(-1))),
        ("E(X[0], given=sum(X) == 40)", {"law": "coin(0.3)", "length": 100}, 0.4),
        ("Var(E(X[7], knowing=sum(X)))", {"law": "rademacher()", "length": 50}, 1 / 50),
        ("Var(X[0], given=X[0] > 1, knowing=1)", {"law": "draw([1, 2, 6])", "length": 2}, 4),
        ("info(X[0], X[1], knowing=X[0] * X[1])", {"law": "rademacher()", "length": 2}, math.log(2)),
        ("Var(sum(sum(row) for row in X))", {"law": "coin(1 / 2)", "length": [2, 3]}, 1.5),
        ("kl([0.5, 0.5, 0], [0.1, 0.2, 0.7]) + 0 * E(X)", "coin(0)", stats.entropy([5, 5, 0], [1, 2, 7])),
    ],
)
def test_a_known_law_has_its_closed_form(formula, law, expected):
    assert_value(expected, formula, random={"X": law})


def test_a_random_variable_is_one_value_at_every_update():
    table = {"init": ["total = 0"], "step": ["total += X"]}
    assert_value(9, "Var(total[T])", {"T": 3}, random={"X": "rademacher()"}, algorithm=table)


def test_two_runs_invert_one_uniform_number():
    chances = "[0.2, 0.3, 0.5] if counts[0] == 2 else [0.4, 0.4, 0.2]"
    example = {"Z": TWO_LINES, "counts": [2, 0], "counts2": [1, 1], "T": 1}
    table = {"step": [f"w = choice({chances})"]}
    assert_value(0.5, "Pr(w == w2)", example, setting="neighbors", algorithm=table)


def test_a_pair_form_may_read_hit_and_no_run():
    example, table = (
        {"Z": TWO_LINES, "probs": ["1/2"] * 2, "n": 2, "T": 2},
        {"step": ["w -= grad(draw(S), w)"]},
    )
    assert_value(0.75, "worst_pair(Pr(hit))", example, setting="population", algorithm=table)


def test_only_the_draws_from_s_that_are_made_count_for_hit():
    example = {"Z": TWO_LINES, "counts": [3, 1], "counts2": [2, 2], "T": 3}
    table = {"step": ["w += sum(draw(S)(1) for j in range(2)) if t > 0 else 0"]}
    assert_value(1 - 0.75**4, "Pr(hit)", example, setting="neighbors", algorithm=table)


def test_an_entry_changes_one_name_and_draws_its_index_once():
    table = {"init": ["m = [1, 5]", "old = m"], "step": ["old = m", "m[coin(1 / 2)] += 1"]}
    assert_value(13, "worst(sum(m[T]) + sum(old[T]))", {"T": 1}, algorithm=table)


def test_steps_that_nothing_reads_only_say_how_many_there_are():
    claim = Claim("norm(w) <= T", algorithm={"step": ["w[0] += 1"]}, example=[{"d": 2, "eta": [5, 5, 5]}])
    assert claim.write_case(claim.examples[0]) == {"T": 3, "d": 2}
    assert evaluate_examples(claim).ratio == 1


@pytest.mark.parametrize(
    ("formula", "status"),
    [
        ("kl([0.5, 0.6], [0.5, 0.5]) <= 1", "undefined"),
        ("kl([0.5, 0.5], [0.5, 0.25, 0.25]) <= 1", "undefined"),
        ("dot([1, 2], [1, 2, 3]) <= 9", "undefined"),
        ("factorial(1 / 2) <= 9", "undefined"),
        ("kl(1 / 2, 0) <= 10^9", "refuted"),
        ("entropy(sqrt(2) + sqrt(3) if c == 1 else sqrt(5 + 2 * sqrt(6))) <= 0.1", "undecided"),
    ],
)
def test_a_value_that_is_missing_infinite_or_unknown(formula, status):
    random = {"random": {"c": "coin(1 / 2)"}} if " c " in formula else {}
    assert exact_answer(Claim(formula, example=[{}], **random))[0] == status


def test_hoeffding_with_a_better_constant_is_refuted_and_the_case_replays():
    result = boundcheck.check(Claim(**HOEFFDING))
    case = result.counterexample.case
    assert evaluate_examples(parse_claim(result.counterexample.claim_file, "saved")).verdict == "refuted"
    (low, _), (high, p) = sorted(
        zip(*(map(Fraction, case["X"][key]) for key in ("values", "probs")), strict=True)
    )
    n, s = case["n"], Fraction(str(case["s"]))
    least = math.ceil(n * (p + s / (high - low)))
    assert stats.binom.logsf(least - 1, n, float(p)) > -2.2 * n * s**2


@pytest.mark.parametrize("kind", [{}, {"identical": False}, {"adapted": True}])
def test_drawn_laws_have_their_range_and_mean(kind):
    declared = {"min": "-c", "max": 3, "mean": "c / 2", "length": "k + 1", **kind}
    ranges = {"c": {"min": 1, "max": 2}, "k": {"min": 0, "max": 2, "integer": True}}
    claim = Claim("E(X[0]) <= 9", random={"X": declared}, vars=ranges)

    @settings(derandomize=True, max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))
    @given(strategies.cases(claim))
    def has_them(case):
        c = Fraction(str(case["c"]))
        for law in case["X"] if isinstance(case["X"], list) else [case["X"]]:
            values, probs = ([Fraction(str(each)) for each in law[key]] for key in ("values", "probs"))
            assert -c <= min(values) <= max(values) <= 3
            assert sum(p * x for p, x in zip(probs, values, strict=True)) == c / 2

    has_them()


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_the_strategies_give_distributions(data):
    declared = {"p": {"type": "distribution", "length": [2, 3]}}
    claim = Claim("E(X) <= 1 + p[0][0]", random={"X": UNIT}, vars=declared)
    for chances in (data.draw(strategies.distributions(claim)), data.draw(strategies.laws(claim))["probs"]):
        assert sum(Fraction(str(each)) for each in chances) == 1


def test_options_give_the_fields_of_a_file():
    options = ["D=-c..c,length=T,adapted,mean=0", "s=binomial(n, q),length=k", "Y=0..1,identical=false"]
    assert fields_of(random=options, vars=["s=0..T", "p=distribution,length=k"], let=["h(a, b)=a"]) == {
        "random": {
            "D": {"min": "-c", "max": "c", "length": ["T"], "adapted": True, "mean": "0"},
            "s": {"law": "binomial(n, q)", "length": ["k"]},
            "Y": {"min": "0", "max": "1", "identical": False},
        },
        "vars": {"s": {"min": "0", "max": "T"}, "p": {"type": "distribution", "length": ["k"]}},
        "let": {"h(a, b)": "a"},
    }


@pytest.mark.parametrize(
    ("example", "advice"),
    [
        ({"values": [0, 2], "probs": [0.5, 0.5]}, "outside its range"),
        ({"values": [0, 1], "probs": [0.5, 0.6]}, "add up to exactly 1"),
        ({"values": [0, 1], "probs": [1]}, "differ in length"),
        ({"values": [0, 1], "probs": [0.25, 0.75]}, "with the mean 1/2"),
        ({"values": [0, 1], "probs": [0.5, 0.5], "next": [0, 1]}, "`next` names a law"),
    ],
)
def test_an_example_with_another_law_is_bad_input(example, advice):
    declared = {**UNIT, "mean": 0.5, "length": 2, "adapted": True}
    with pytest.raises(InputError, match=re.escape(advice)):
        evaluate_examples(Claim("E(X[1]) <= 0", random={"X": declared}, example=[{"X": example}]))


@pytest.mark.parametrize(
    ("formula", "fields", "advice"),
    [
        ("X <= 1", {"random": {"X": "coin(1 / 2)"}}, "still random"),
        ("E(X, knowing=X) <= 1", {"random": {"X": "coin(1 / 2)"}}, "still random"),
        ("E(X) <= 1", {"random": {"X": "binomal(3, 1)"}}, "Did you mean `binomial`?"),
        ("E(X) <= 1", {"random": {"X": "2 * coin(1)"}}, "under [let]"),
        ("E(X) <= 1", {"random": {"X": "coin(X)"}}, "depends on `X`"),
        ("E(X) <= 1", {"random": {"X": "coin(Y / 2)", "Y": "coin(1)"}}, "is random"),
        ("E(X) <= 1", {"random": {"X": {**UNIT, "adapted": True}}}, "one `length`"),
        ("1 <= 1", {"random": {"X": UNIT}}, "not used"),
        ("E(coin(1 / 2)) <= 1", {}, "under [random]"),
        ("sum(x) <= 1", {"vars": {"x": {**UNIT, "length": "a"}, "a": UNIT}}, "integer = true"),
        ("x[0][0] <= 1", {"vars": {"x": {**UNIT, "length": [200, 200]}}}, "10,000 entries"),
        ("x <= 1", {"vars": {"x": {"min": 0, "max": "x + 1"}}}, "Move this to `assume`"),
        ("p[0] <= 1", {"vars": {"p": {"type": "distribution"}}}, "no `length`"),
        ("p[0] <= 1", {"vars": {"p": {"type": "distributon"}}}, "Did you mean `distribution`?"),
        ("h <= 1", {"let": {"h(p)": "p"}}, "Write h(p)"),
        ("h(1) <= 1", {"let": {"h(p)": "h(p)"}}, "cycle"),
        ("norm([1, 2], 3) <= 1", {}, "1, 2 or inf"),
        ("sum(a for a, b, c in zip([1], [2])) <= 1", {}, "3 names for 2 values"),
        ("norm(w) <= m[T]", {"algorithm": {"init": ["m = 0"], "step": ["m += 1"]}}, "never assigns w"),
        ("m[T] <= 1", {"algorithm": {"init": ["m = 0"], "step": ["m[0] = 1"]}}, "Remove the index"),
    ],
)
def test_a_load_error_has_its_remedy(formula, fields, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        Claim(formula, **fields)


NEW_WORDS = (
    "random", "type", "length", "distribution", "comb", "factorial", "log2", "zip", "enumerate", "coin",
    "rademacher", "binomial", "choice", "draw", "Var", "knowing", "entropy", "info", "kl", "tv", "law",
    "adapted", "identical",
)  # fmt: skip


@pytest.mark.parametrize("word", NEW_WORDS)
def test_a_new_word_gives_way_to_a_name_of_the_user(word):
    on_a_line = {"setting": "function", "example": {"f": {"kind": "square"}}}
    assert_value(0.5, word, {word: 0.5}, vars={word: UNIT})
    assert_value(2, f"{word}(2)", let={word: "f"}, **on_a_line)
    assert_value(2, f"sum({word}(2) for {word} in [f])", **on_a_line)
    assert_value(3, f"{word}(2)", functions={word: lambda x: x + 1})
    table = {"init": [f"{word} = 1"], "step": [f"{word} *= 2", "w = w"]}
    assert_value(
        4, f"{word}[T]", {**on_a_line["example"], "eta": [1, 1]}, setting="function", algorithm=table
    )


def test_n_t_and_d_stay_plain_variables_until_a_length_reads_them():
    names = ("n", "T", "d", "zero", "norm")
    assert_value(2.5, " + ".join(names), dict.fromkeys(names, 0.5), vars=dict.fromkeys(names, UNIT))


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("info(x, y, knowing=z)", r"I\left(x; y \mid z\right)"),
        ("norm(x, inf)", r"\left\|x\right\|_{\infty}"),
        ("Var(x, knowing=y)", r"\operatorname{Var}\left[x \mid y\right]"),
        ("project(x, onto=C)", r"\Pi_{C}\left(x\right)"),
        ("comb(n, k)", r"\binom{n}{k}"),
    ],
)
def test_a_new_form_is_typeset(formula, latex):
    assert formula_latex(ParsedFormula(formula, "")) == latex


@pytest.mark.parametrize("formula", ["entropy(p)", "entropy([each / 2 + 1 / 4 for each in p])", "info(p, p)"])
def test_a_distribution_is_not_taken_for_a_random_value(formula):
    with pytest.raises(InputError, match="choice"):
        Claim(f"{formula} <= 0", vars={"p": {"type": "distribution", "length": 2}})


def test_a_point_of_coins_taken_for_a_number_leads_to_coin():
    with pytest.raises(InputError, match=r"coin\(q\)"):
        Claim("E(X) <= 1", random={"X": "bernoulli(1/2)"})


@pytest.mark.parametrize(
    ("fields", "steps"),
    [({"random": {"w": "bernoulli(q)"}}, {}), ({"algorithm": {"step": ["w = bernoulli(q)"]}}, {"T": 1})],
)
def test_each_coordinate_of_a_point_of_coins_may_have_its_own_chance(fields, steps):
    example = {"q": ["1/2", "1/3"], **steps}
    found = certified("E(dot(w, q) + w[0] * w[1]) <= 9", example, vars={"q": "point"}, **fields)
    assert ends(found.lhs) == (Fraction(1, 4) + Fraction(1, 9) + Fraction(1, 6),) * 2
