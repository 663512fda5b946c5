"""The climb over losses made of planes."""

from fractions import Fraction

import numpy as np
import pytest

import boundcheck
from boundcheck.checks.explain.describe import loss_text
from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.losses import build_loss
from boundcheck.language.values import read_loss, write_loss
from boundcheck.search import variations
from boundcheck.search.forms import Candidate, Forms
from boundcheck.solvers.arrays import FLOATS
from tests.search.test_members import drawn, fault

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize(
    "words",
    [
        ["convex", "smooth", "lipschitz", "nonnegative"],
        ["strongly_convex", "smooth", "nonnegative"],
        ["weakly_convex", "lipschitz", "nonnegative"],
        ["smooth", "lipschitz"],
        ["smooth", "bounded"],
    ],
    ids="+".join,
)
def test_planes_are_in_their_class_and_the_same_on_floats_and_keep_their_keys(words):
    claim = boundcheck.Claim(setting="function", losses=words, claim="f(zero) <= 1")
    rng, forms, x = np.random.default_rng(0), Forms(), [Fraction(1, 2), -1]
    for start in drawn(claim, 6, small=True):
        space = start.form.space
        wide = forms.candidate(space, space.resized(start.draft, dimension=2))
        made = forms.candidate(space, space.nearby(wide.draft, rng)["planes"])
        moved = Candidate(made.form, variations.scatter(made.form.layout, made.genes, 2, rng, 0.5)[:, 1])
        case = moved.case()
        assert fault(claim, case) is None
        shaped = [term.is_shaped for term in case["f"]]
        assert any(shaped)
        assert [term.is_shaped for term in forms.from_case(space, case).case()["f"]] == shaped
        assert read_loss(write_loss(case["f"]), "f") == case["f"]
        exact = reals.to_float(build_loss(case["f"], EXACT).value(EXACT.point(x)))
        fast = moved.form.on_floats(moved.genes[:, None]).values["f"].value(FLOATS.point(x))
        assert fast.item() == pytest.approx(exact, abs=1e-8)
        simpler = [each["f"] for each in space.smaller(case)]
        counts = [sum(len(term.a) for term in loss) for loss in (case["f"], *simpler)]
        assert counts[0] - 1 in counts
        if "huber" in space.losses.kinds:
            assert any(not any(term.is_shaped for term in loss) for loss in simpler)


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ({"smoothing": 2}, "env(max(w, 2); 2)"),
        ({"concavity": 1}, "(max(w, 2) - 1/2 * norm(w)^2)"),
        (
            {"smoothing": "1/2", "concavity": 1, "limit": 3, "floor": 0},
            "env(max(limit_slope(max(w, 2) - 1/2 * norm(w)^2; 3), 0); 1/2)",
        ),
    ],
)
def test_planes_print_as_a_formula(keys, text):
    assert loss_text(read_loss({"kind": "max_affine", "a": [[1], [0]], "b": [0, -2], **keys}, "f")) == text
