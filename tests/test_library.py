"""boundcheck inside other programs: notebooks, threads and users' own Hypothesis tests."""

import ast
import json
import math
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import fromstring

import flint
import hypothesis
import pytest
from hypothesis import strategies as st

import boundcheck
from boundcheck import Claim, InputError
from boundcheck.checks.check import evaluate_examples
from boundcheck.results import Witness
from boundcheck.search import fresh

EXAMPLES = Path(__file__).parents[1] / "examples"
X = {"vars": {"x": {"min": 0, "max": 2}}}


@pytest.fixture(scope="module")
def refuted():
    return boundcheck.check(Claim("x^2 <= x", id="square", **X), effort="quick")


def test_the_notebook_runs(scratch):
    names, shown = {}, []
    for cell in json.loads((EXAMPLES / "notebook.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements, []), "notebook", "exec"), names)
            shown.append(eval(compile(ast.Expression(last.value), "notebook", "eval"), names))
    draft, excess, lemma, path = shown
    assert (draft.verdict, excess > 0, lemma.proved, boundcheck.load(path).id) == (
        "refuted",
        True,
        True,
        "descent",
    )
    assert "Counterexample" in draft._repr_html_()
    assert "with the proof" in lemma._repr_html_()


def test_a_result_is_short_until_it_is_printed(refuted, cli):
    assert repr(refuted).startswith("<Result square: refuted by exact arithmetic")
    assert len(repr(refuted)) < 100
    assert len(repr(refuted.counterexample)) < 150
    Claim("x^2 <= x", id="square", **X).save("square.claim.toml")
    printed = cli("check", "square.claim.toml", "--effort", "quick").out
    assert printed == f"{refuted}\n"


def test_users_text_stays_text_in_a_notebook(refuted):
    text = "<script>1 & 2</script>"
    statement = replace(refuted.statement, scope=(text,))
    html = replace(refuted, id=text, reason=text, warnings=(text,), statement=statement)._repr_html_()
    tree = fromstring(html.replace("<br>", "<br/>"))
    assert "".join(tree.itertext()).count(text) == 8
    tags = {element.tag.rpartition("}")[2] for element in tree.iter()}
    assert "math" in tags
    assert "script" not in tags


@pytest.mark.parametrize(
    ("side", "low", "high", "middle"),
    [
        (("1/3", "1/3"), Fraction(1, 3), Fraction(1, 3), 1 / 3),
        (("0.1", "3e-1"), Fraction(1, 10), Fraction(3, 10), 0.2),
        (("1e400", "inf"), 10**400, math.inf, math.inf),
        (("-1e400", "-1e400"), -(10**400), -(10**400), -math.inf),
    ],
    ids=["fraction", "decimals", "infinite", "beyond floats"],
)
def test_sides_are_numbers(side, low, high, middle):
    witness = Witness({}, side, ("-inf", "inf"), "interval")
    assert (witness.left.low, witness.left.high, float(witness.left)) == (low, high, middle)
    assert math.isnan(float(witness.right))


def test_a_saved_claim_loads_as_the_same_claim(scratch):
    made = Claim("x^2 <= x", id="mine", title='A "title"', example=[{"x": Fraction(4, 3)}], **X)
    loaded = boundcheck.load(made.save(scratch / "new" / "other.claim.toml"))
    assert (loaded.id, loaded.title, loaded.examples) == ("mine", 'A "title"', ({"x": Fraction(4, 3)},))
    original = Path(shutil.copy(EXAMPLES / "nesterov-rate.claim.toml", scratch))
    assert boundcheck.load(original).save("copy.claim.toml").read_text("utf-8") == original.read_text("utf-8")


def test_a_claim_that_no_file_can_hold_is_not_saved(scratch):
    with pytest.raises(InputError, match="no file can hold"):
        Claim("g(x) <= 2", functions={"g": abs}, **X).save("g.claim.toml")
    with pytest.raises(InputError, match=r"ends in \.claim\.toml"):
        Claim("x <= 2", **X).save("data.csv")
    assert not list(scratch.iterdir())


def test_checks_and_audits_run_inside_a_users_own_given(refuted):
    def mechanism(data, rng, size):
        return sum(data) + rng.laplace(scale=0.2, size=size)

    @hypothesis.settings(max_examples=1, deadline=None, database=None, derandomize=True)
    @hypothesis.given(st.just(0))
    def users_test(seed):
        inside = boundcheck.check(Claim("x^2 <= x", id="square", **X), seed=seed, effort="quick")
        assert replace(inside, seconds=0) == replace(refuted, seconds=0)
        pairs = st.just(([0], [1]))
        assert boundcheck.audit_privacy(mechanism, pairs, epsilon=1, samples=2_000).verdict == "refuted"

    users_test()


def test_a_profiles_backend_is_not_inherited():
    expected = fresh.generate(st.integers(), 20, seed=1)
    before = hypothesis.settings.get_current_profile_name()
    hypothesis.settings.register_profile("unseeded", backend="hypothesis-urandom")
    hypothesis.settings.load_profile("unseeded")
    try:
        assert fresh.generate(st.integers(), 20, seed=1) == expected
    finally:
        hypothesis.settings.load_profile(before)


def test_checks_from_threads_take_turns():
    callers, before = [], flint.ctx.prec

    def noted(x):
        callers.append(threading.get_ident())
        return x

    claim = Claim("exp(noted(x)) <= 1 + x", functions={"noted": noted}, **X)
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(lambda _: boundcheck.check(claim, effort="quick").verdict, range(2)))
    assert (verdicts, flint.ctx.prec) == (["refuted"] * 2, before)
    assert callers == sorted(callers, key=callers.index)


def test_a_fault_in_a_users_function_is_not_blamed_on_the_assumptions():
    def reason(function):
        claim = Claim("g(x) <= 9", functions={"g": function}, example=[{"x": 0}], **X)
        return evaluate_examples(claim).reason

    assert "Correct the function" in reason(lambda x: x + "1")
    assert "Correct the function" in reason(lambda x: None)
    assert "Add an assumption" in reason(lambda x: math.log(x))


SMOOTH = {"setting": "function", "losses": ["smooth"], "vars": {"x": {"type": "point"}}}


@pytest.mark.parametrize(
    ("formula", "fields", "advice"),
    [
        ("inf(f) <= f(x)", SMOOTH, r"f\(argmin\(f\)\)"),
        ("eta <= 2 / beta", {"setting": "dataset", "losses": ["smooth"], "algorithm": "sgd"}, r"max\(eta\)"),
        ("dp_delta(truncated_gaussian(1, 1), 1) <= 1", {}, "Use one of: .*gaussian"),
        ("dp_delta(gausian(1, 1), 1) <= 1", {}, "Did you mean `gaussian`"),
        ("0 <= f(x)", {**SMOOTH, "losses": ["Lipshitz"]}, "Did you mean `lipschitz`"),
        *(
            ("0 <= f(x)", {**SMOOTH, "losses": [word]}, "Use one of: ")
            for word in ("concave", "nonconvex", "unbounded", "strictly_convex", "strongly_concave")
        ),
    ],
)
def test_advice_does_not_change_the_theorem(formula, fields, advice):
    with pytest.raises(InputError, match=advice):
        Claim(formula, **fields)
