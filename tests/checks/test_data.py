"""A claim on the rows of a CSV file."""

import csv
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from boundcheck.checks.data import read_rows
from boundcheck.kernel.losses import build_loss
from boundcheck.solvers.arrays import FLOATS

TABLE = "u,v,y\n3,4,1\n1,0,2\n0,-2,1\n-1,1,2\n"


@pytest.fixture
def table(scratch):
    Path("data.csv").write_text(TABLE)
    return ["--data", "data.csv", "--target", "y"]


@pytest.mark.parametrize(
    ("loss", "value"),
    [
        ("logistic", math.log(1 + math.exp(2.5))),
        ("hinge", 3.5),
        ("huber", 1.0),
        ("absolute", 1.5),
        ("square", 1.125),
        ("phase", 5.25),
    ],
)
def test_a_row_becomes_the_usual_loss(table, loss, value):
    # The first row has y = 1, the lower of the two classes, and dot(x, w) = 2.5.
    first = read_rows(Path("data.csv"), "y", loss).terms[0]
    assert build_loss(first, FLOATS).value(FLOATS.point([0.5, 0.25])).item() == pytest.approx(value)


def test_the_constants_come_from_the_rows(cli, table, read_results):
    assert (
        cli(
            "check",
            "notes-thm-14.1",
            *table,
            "--loss",
            "logistic",
            "--effort",
            "quick",
            "--json",
            "results.json",
        ).status
        == 0
    )
    result = read_results()[1]["notes-thm-14.1"]
    case = result["tightest"]["case"]
    assert (Fraction(case["G"]), Fraction(case["beta"]), case["counts"]) == (5, Fraction(25, 4), [1] * 4)
    assert result["evidence"] == "statistical"
    assert 0 < result["ratio"] < 1


@pytest.mark.parametrize("claim", ["hrs-expansive-convex", "lei-lem-D.1a", "lei-lem-A.1", "lei-eq-5.2"])
def test_every_setting_with_losses_takes_data(cli, table, claim):
    assert cli("check", claim, *table, "--loss", "huber", "--effort", "quick").status == 0


@pytest.mark.parametrize(
    ("claim", "loss", "cause"),
    [
        ("notes-thm-14.1", "hinge", "kink"),
        ("notes-thm-14.1", "square", "slope grows"),
        ("notes-erm", "phase", "curves downward"),
        ("notes-strongly-convex", "huber", "strongly_convex"),
        ("lei-app-E-sum", "huber", "no losses"),
        ("lei-thm-4.6", "huber", "every algorithm"),
        ("notes-thm-14.1", "logit", "logistic"),
    ],
)
def test_a_loss_outside_the_class_is_refused_with_the_cause(cli, table, claim, loss, cause):
    finished = cli("check", claim, *table, "--loss", loss)
    assert finished.status == 2
    assert cause in finished.err


def test_theorem_14_1_on_the_breast_cancer_data(cli, read_results):
    data = load_breast_cancer()
    with open("cancer.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [[*data.feature_names, "benign"], *np.column_stack([data.data, data.target]).tolist()]
        )
    options = ["--data", "cancer.csv", "--target", "benign", "--loss", "logistic", "--effort", "quick"]
    assert cli("check", "notes-thm-14.1", *options, "--json", "results.json").status == 0
    result = read_results()[1]["notes-thm-14.1"]
    assert result["ranges"]["G"][0] == pytest.approx(np.linalg.norm(data.data, axis=1).max())
    assert result["ranges"]["n"] == [569, 569]
    assert 0.01 < result["ratio"] < 1


def test_a_counterexample_on_data_is_made_of_the_data(cli, table, read_results):
    claim = ["--claim", "E(norm(w - w2)) <= 0.1 * G / n * sum(eta)", "--setting", "neighbors"]
    options = ["--losses", "lipschitz", "--algorithm", "sgd", "--loss", "absolute", "--json", "results.json"]
    assert cli("check", *claim, *table, *options).status == 1
    result = read_results()[1]["claim"]
    assert result["verdict"] == "refuted"
    assert [loss["a"] for loss in result["counterexample"]["case"]["Z"]] == [[3, 4], [1, 0], [0, -2], [-1, 1]]
