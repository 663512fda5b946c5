"""The stability audit and its command."""

import dataclasses
import json
import random
import unicodedata
import warnings

import numpy as np
import pytest
import typer
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from typer.testing import CliRunner

from boundcheck.audits.stability import audit_stability
from boundcheck.cli.stability import stability
from boundcheck.errors import InputError

FEATURES = np.random.default_rng(0).normal(size=(40, 3))
LABELS = np.arange(40) % 2


def constant(value):
    return lambda points: np.full(points.shape[0], value)


def mean(features, targets):
    return constant(targets.mean())


def audit(estimator=mean, features=FEATURES, targets=LABELS, **options):
    return audit_stability(estimator, features, targets, **{"n": 10, **options})


def test_a_refutation_stops_early_and_its_worst_neighbour_replays():
    result = audit(Ridge(), epsilon=0.001, delta=0.1, samples=40)
    assert float(result.counterexample.lhs[0]) > 0.1
    assert "population of 40 rows" in result.reason
    worst = result.counterexample.case["worst_neighbor"]
    other = list(worst["rows"])
    other[worst["position"]] = worst["new_row"]
    point = FEATURES[[worst["point"]]]
    before, after = (
        Ridge().fit(FEATURES[rows], LABELS[rows]).predict(point) for rows in (worst["rows"], other)
    )
    assert abs(before - after)[0] == pytest.approx(worst["change"])
    json.dumps(dataclasses.asdict(result), allow_nan=False)
    assert audit(epsilon=0.001, delta=0.1).cases == 100


def test_rounding_does_not_refute_a_tight_claim():
    result = audit(epsilon=0.1, delta=0)
    assert (result.verdict, result.tightest.case["exceeded"]) == ("holds", 0)
    assert "would have been refuted" in result.reason
    assert audit(epsilon=0.0999999, delta=0).verdict == "refuted"


@pytest.mark.parametrize(("options", "claim"), [({}, "0.1) <= 0.1"), ({"delta": 0.9}, "0) <= 0.9")])
def test_without_a_claim_it_measures_and_says_so(options, claim):
    result = audit(**options)
    assert result.verdict == "holds"
    assert result.reason.startswith("a measurement, with no claim tested")
    assert result.statement.formula.text == f"Pr(change > {claim}"


def test_a_measured_delta_covers_the_truth():
    assert 0.5 < float(audit(epsilon=0.05).tightest.rhs[1]) < 0.7
    assert float(audit(samples=5).tightest.rhs[1]) >= 1 - 1e-6 ** (1 / 5)


def test_too_few_trials_do_not_pass():
    assert audit(epsilon=0, delta=0.3, samples=5).verdict == "inconclusive"
    assert audit(epsilon=0, delta=0.4, samples=200).verdict == "inconclusive"
    assert audit(delta=0, samples=20).verdict == "inconclusive"


IGNORE_THE_DATA = {
    "rng": lambda features, targets, rng: constant(rng.random()),
    "seed": lambda features, targets, *, seed: constant(seed),
    "numpy's global generator": lambda features, targets: constant(np.random.random()),
    "python's global generator": lambda features, targets: constant(random.random()),
    "an estimator": DummyClassifier(strategy="uniform"),
}


@pytest.mark.parametrize("estimator", IGNORE_THE_DATA.values(), ids=IGNORE_THE_DATA)
def test_both_fits_share_the_seed(estimator):
    states = random.getstate(), np.random.get_state()[1].tolist()
    result = audit(estimator, epsilon=0, delta=0, samples=20)
    assert result.verdict == "holds"
    assert result.warnings == ("No replacement moved any prediction. Check that the learner uses its data.",)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_a_pipeline_on_sparse_features_is_seeded_and_left_unfitted():
    pipeline = make_pipeline(GaussianRandomProjection(2), Ridge())
    assert audit(pipeline, sparse.coo_matrix(FEATURES), samples=8).warnings == ()
    assert not hasattr(pipeline[-1], "coef_")
    assert pipeline[0].random_state is None


def test_unshared_randomness_and_warnings_are_reported_once():
    def fit(features, targets):
        warnings.warn("did not converge", stacklevel=1)
        return constant(np.random.default_rng().random())

    unshared, warned = audit(fit, samples=20).warnings
    assert "same rows and seed" in unshared
    assert warned == "fit warned: did not converge"


@pytest.mark.parametrize("labels", [["cat", "dog", "emu"], [0, 5, 70]])
def test_classifiers_compare_labels_or_aligned_probabilities(labels):
    targets = np.resize(labels, 40)
    for method, change in (("predict", 1), ("predict_proba", 0.5)):
        result = audit(DummyClassifier(), targets=targets, n=2, method=method, samples=20)
        assert result.tightest.case["worst_neighbor"]["change"] == change


def test_a_size_that_fails_only_leaves_the_trend():
    result = audit(lambda features, targets: constant(targets[9]), samples=20)
    assert [row[0] for row in result.explanation.tables[1].rows] == ["10", "20", "40"]
    assert "n = 5 is left out" in result.warnings[0]


BROKEN = {
    "raised ZeroDivisionError": lambda features, targets: 1 / 0,
    "predicted NaN": lambda features, targets: constant(np.nan),
    "predicted an infinity": lambda features, targets: constant(np.inf),
    r"returned the shape \(\)": lambda features, targets: lambda points: 0.5,
    "neither a function nor a fitted model": lambda features, targets: None,
    "with one example replaced": lambda features, targets: lambda x: np.zeros((len(x), 1 + targets.sum())),
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_code_is_reported_with_its_input(message):
    with pytest.raises(InputError, match=rf"{message}.*\n.* seed \d+ to the rows \[(\d+, ){{9}}\d+\]"):
        audit(BROKEN[message])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n is 0"),
        ({"epsilon": -1}, "epsilon is -1"),
        ({"delta": 1.5}, "delta is 1.5"),
        ({"method": "predict_prob"}, "Did you mean `predict_proba`"),
        ({"estimator": Ridge}, r"Give an instance: Ridge\(\)"),
        ({"estimator": 3}, "Give an object with a method `fit`"),
        ({"targets": LABELS[1:]}, "40 rows and targets has 39"),
        ({"features": [[1]], "targets": [1]}, "fewer than 2 rows"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        audit(**options)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    rows = "".join(f"{row[0]:.4f};{['no', 'yes'][k % 2]}\n" for k, row in enumerate(FEATURES))
    (tmp_path / "data.csv").write_text("Ward 4\n\nDose;Sick\n" + rows.replace(".", ","))
    app = typer.Typer()
    app.command()(stability)
    common = "data.csv --target sick --n 10 --samples 20 "
    return lambda options: CliRunner().invoke(app, common + options, catch_exceptions=False)


def test_the_command_measures_passes_and_refutes(command, tmp_path):
    ridge = "--estimator sklearn.linear_model:Ridge --param alpha=1e9 --param fit_intercept="
    measured = command(f"{ridge}True --json out.json")
    assert (measured.exit_code, "no = 0, yes = 1" in measured.output) == (0, True)
    assert json.loads((tmp_path / "out.json").read_text())["results"][0]["evidence"] == "statistical"
    assert command(f"{ridge}false --epsilon 0.01 --delta 0").exit_code == 0
    assert command(f"{ridge}true --epsilon 0.01 --delta 0").exit_code == 1


def test_the_command_finds_a_fit_function_in_the_current_folder(command, tmp_path):
    (tmp_path / "own_learner.py").write_text(
        "def fit(x, y, gain):\n    return lambda x: x[:, 0] * 0 + gain * y[0]"
    )
    assert command("--estimator own_learner:fit --param gain=3 --epsilon 3 --delta 0").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("sklearn.linear_model:Ridg", "Did you mean `Ridge`"),
        ("Ridge", "Give MODULE:NAME"),
        ("sklearn.linear_model", "that is a module"),
        ("sklearn.linear_model:Ridge --param alfa=1", "Did you mean `alpha`"),
        ("sklearn.linear_model:Ridge --param alpha", "NAME=VALUE"),
        ("sklearn.linear_model:Ridge --param alpha=big", "'alpha' parameter"),
    ],
)
def test_the_command_explains_a_bad_estimator(command, options, message):
    with pytest.raises(InputError, match=message):
        command(f"--estimator {options}")


PIPELINES = """
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

encoder = OneHotEncoder(handle_unknown="ignore")
columns = make_column_transformer((SimpleImputer(), ["âge"]), (encoder, ["ward"]))
classifier = make_pipeline(columns, LogisticRegression(class_weight={"yes": 2, "no": 1}))
regressor = make_pipeline(columns, Ridge())
by_name = make_pipeline(make_column_transformer(("passthrough", ["Dose"])), Ridge())

def fit(frame, labels):
    assert list(frame.columns) == ["âge", "ward"] and set(labels) <= {"yes", "no"}
    return lambda points: points["âge"].isna()
"""
WARDS = "âge,ward,sick\n" + "".join(
    f"{k if k % 9 else ''},{['east', 'west', ''][k % 3]},{['no', 'yes'][k % 2]}\n" for k in range(30)
)


@pytest.mark.parametrize(
    ("name", "spelling", "labels"),
    [("classifier", "NFC", "no, yes"), ("regressor", "NFD", "no = 0, yes = 1"), ("fit", "NFC", "no, yes")],
)
def test_text_and_empty_cells_reach_the_estimator_in_a_data_frame(command, tmp_path, name, spelling, labels):
    (tmp_path / f"wards_{name}.py").write_text(unicodedata.normalize(spelling, PIPELINES), encoding="utf-8")
    (tmp_path / "data.csv").write_text(unicodedata.normalize("NFD", WARDS), encoding="utf-8")
    result = command(f"--estimator wards_{name}:{name} --samples 4")
    assert (result.exit_code, "a DataFrame" in result.output, labels in result.output) == (0, True, True)


def test_a_pipeline_may_name_the_columns_of_a_numeric_file(command, tmp_path):
    (tmp_path / "doses.py").write_text(PIPELINES, encoding="utf-8")
    assert "a DataFrame" in command("--estimator doses:by_name --samples 4").output


def test_an_estimator_that_cannot_take_the_columns_is_told_which(command, tmp_path):
    (tmp_path / "data.csv").write_text(WARDS, encoding="utf-8")
    with pytest.raises(InputError, match=r"text: `ward`.*\n.*missing values: `âge`, `ward`"):
        command("--estimator sklearn.linear_model:Ridge")


RARE_LABELS = np.where(np.arange(40) < 2, "yes", "no")


def test_a_learner_that_refuses_one_class_is_taken_to_predict_it():
    def lenient(features, targets):
        return constant(max(targets))

    def strict(features, targets):
        if len(set(targets)) == 1:
            raise ValueError("needs two classes")
        return lenient(features, targets)

    expected, result = (
        audit(fit, targets=RARE_LABELS, epsilon=0, delta=0.2, samples=400) for fit in (lenient, strict)
    )
    assert result.tightest == expected.tightest
    count = int(dict(result.explanation.facts)["training sets with one class"].removesuffix(" of 800"))
    assert count / 800 == pytest.approx(0.95**10, abs=0.1)
    assert f"failed on {count} training sets" in result.warnings[0]


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_rare_positives_do_not_end_the_audit(method):
    result = audit(LogisticRegression(), targets=RARE_LABELS, method=method, samples=8)
    assert (result.cases, "with only one class" in result.warnings[0]) == (8, True)


def test_a_learner_that_never_fitted_does_not_pass():
    assert audit(LogisticRegression(), n=1, epsilon=1, delta=0.5, samples=40).verdict == "inconclusive"
