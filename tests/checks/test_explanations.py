"""A case in words, tables and plots."""

from fractions import Fraction

import pytest

import boundcheck
from boundcheck.checks.check import evaluate_examples
from boundcheck.checks.explain.describe import loss_text
from boundcheck.language.values import read_loss


def explanation(name):
    result = evaluate_examples(boundcheck.load(name))
    return (result.counterexample or result.tightest).explanation


@pytest.mark.parametrize(
    ("loss", "text"),
    [
        ({"kind": "huber", "b": -4}, "huber(w + 4)"),
        ({"kind": "linear", "a": [2, -1], "b": 1, "scale": 3}, "6 * w[0] - 3 * w[1] - 3"),
        ({"kind": "square", "ridge": 1, "offset": "-1/3"}, "w^2 / 2 + 1/2 * w^2 - 1/3"),
        ([{"kind": "absolute", "scale": 2}, {"kind": "hinge", "a": [-1]}], "2 * abs(w) + max(0, -w)"),
        ({"kind": "max_affine", "a": [[1], [0]], "b": [0, -2]}, "max(w, 2)"),
        ({"kind": "square", "a": [0], "b": 2}, "2"),
        ({"kind": "linear", "a": [0], "ridge": 1}, "1/2 * w^2"),
        ([{"kind": "linear", "b": 1}, {"kind": "linear", "ridge": 2}], "w^2 + 2 * w - 1"),
    ],
)
def test_a_loss_reads_as_a_formula(loss, text):
    assert loss_text(read_loss(loss, "f")) == text


def test_the_draws_are_listed_with_their_probabilities_and_iterates():
    (table,) = explanation("notes-eq-14.15-printed").tables
    assert table.header == ("probability", "drawn", "drawn2", "path", "path2")
    assert table.rows == (
        ("1/2", "Z[0]", "Z[0]", "0 -> -1", "0 -> -1"),
        ("1/2", "Z[0]", "Z[1]", "0 -> -1", "0 -> 1"),
    )


@pytest.mark.parametrize(
    "name", ["notes-thm-14.1-large-steps", "lei-prop-5.3-projected", "hrs-dropout-lower"]
)
def test_the_rows_differ_and_their_probabilities_add_up_to_1(name):
    (table,) = explanation(name).tables
    assert len({row[1:] for row in table.rows}) == len(table.rows)
    assert sum(Fraction(row[0]) for row in table.rows) == 1


def test_the_lets_are_shown_with_their_values():
    assert dict(explanation("lei-thm-4.14a").facts)["B"] == "2"


def test_the_plot_has_the_envelope_where_the_claim_has_one():
    series = {each.label: each for each in explanation("hrs-prox-strongly-convex").plots[0].series}
    envelope = series["envelope of f"]
    assert envelope.y == pytest.approx([x**2 / 4 for x in envelope.x], rel=1e-3, abs=1e-6)


def explained(formula, example, **fields):
    result = evaluate_examples(boundcheck.Claim(formula, example=[example], **fields))
    return (result.counterexample or result.tightest).explanation


def test_a_law_is_plotted_with_equal_values_as_one_atom():
    laws = [
        {"values": [0, 1, 0], "probs": ["1/4", "1/2", "1/4"], "next": [1, 1, 0]},
        {"values": [1], "probs": [1]},
    ]
    declared = {"X": {"min": 0, "max": 1, "length": 2, "adapted": True}}
    (plot,) = explained("E(sum(X)) <= 2", {"X": laws}, random=declared).plots
    assert [(each.label, each.x, each.y) for each in plot.series] == [
        ("X, law 0", (0, 1), (0.5, 0.5)),
        ("X, law 1", (1,), (1,)),
    ]
    assert not plot.y_log


def test_a_rare_value_gets_a_log_scale():
    law = {"values": [0, 1], "probs": ["9999/10000", "1/10000"]}
    assert explained("E(X) <= 1", {"X": law}, random={"X": {"min": 0, "max": 1}}).plots[0].y_log


def test_distributions_of_one_length_share_a_plot():
    declared = {
        name: {"type": "distribution", "length": length}
        for name, length in (("p", 2), ("q", [1, 2]), ("r", 3))
    }
    example = {"p": [1, 0], "q": [["1/4", "3/4"]], "r": [0, 0, 1]}
    plots = explained("tv(p, q[0]) <= r[2]", example, vars=declared).plots
    assert [{each.label: each.y for each in plot.series} for plot in plots] == [
        {"p": (1, 0), "q[0]": (0.25, 0.75)},
        {"r": (0, 0, 1)},
    ]


def test_a_random_let_is_listed_beside_the_draws_even_where_it_has_no_value():
    fields = {"random": {"X": "coin(q)"}, "let": {"Y": "2 / X"}, "vars": {"q": {"min": 0, "max": 1}}}
    (table,) = explained("E(Y, given=X > 0) <= 2", {"q": "1/4"}, **fields).tables
    assert table.header == ("probability", "X", "Y")
    assert sorted(table.rows) == [("1/4", "1", "2"), ("3/4", "0", "undefined")]


def test_a_let_that_draws_at_every_update_is_not_listed_as_one_value():
    fields = {"setting": "function", "algorithm": {"step": ["w += kick"]}, "random": {"k": "coin(1 / 2)"}}
    lets, example = {"kick": "sum(bernoulli(1 / 2) for i in range(2))"}, {"f": {"kind": "linear"}, "T": 1}
    (table,) = explained("E(w[0] + k) <= 0", example, let=lets, **fields).tables
    assert table.header == ("probability", "path", "k")


def test_a_table_without_w_has_its_states_marked_beside_the_solution_and_each_point():
    declared = {"A": {"type": "operator", "is": "monotone"}, "u": {"type": "point", "length": 2}}
    table = {"init": ["x = u[0]"], "step": ["x -= A(x) / 2"]}
    example = {"A": {"matrix": [[1]], "offset": [-1]}, "u": [[5], [7]], "T": 2}
    fields = {"vars": declared, "algorithm": table, "let": {"solution": "root(A)"}}
    (plot,) = explained("norm(x[T] - solution) <= 1", example, **fields).plots
    marks = {each.label: each.x for each in plot.series if each.style == "points"}
    assert marks == {"u": (5, 7), "solution": (1,), "x": (5, 3, 2)}
