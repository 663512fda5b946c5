"""The value of a program, and the case made from it, against worst cases that are known in closed form."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import boundcheck
from boundcheck.checks.check import EFFORTS, spaces_of
from boundcheck.kernel.gram.model import NoReadingError
from boundcheck.search.engine import Search
from boundcheck.search.progress import Effort, Progress
from boundcheck.search.tools import tools_for
from boundcheck.search.worst_case.move import WorstCaseSearch
from boundcheck.search.worst_case.outlines import plainest
from boundcheck.solvers import conic


def claim_of(folder, losses, claim, more="", setting="function", **pinned):
    lines = (f'{name} = {{ min = "{value}", max = "{value}" }}' for name, value in pinned.items())
    points = (f'{name} = "point"' for name in "xy" if re.search(rf"\b{name}\b", claim))
    head = f'setting = "{setting}"\nlosses = {losses.split()}\nclaim = "{claim}"\n{more}\n[vars]\n'
    path = folder / "a.claim.toml"
    path.write_text(head + "\n".join([*lines, *points]))
    return boundcheck.load(path)


def searched(claim):
    """The move alone: its progress, its best program, and the cases that it leaves to the climb."""
    spaces = spaces_of(claim)
    progress = Progress(spaces, tools_for(0), Effort(10**6))
    search = WorstCaseSearch(progress, spaces[0], 400_000)
    with np.errstate(all="ignore"):
        starts = list(search.run(plainest(spaces[0])))
    return progress, search.best, starts


SGD = 'algorithm = "sgd"\nstep_size = "{}"'
DISTANCE, CHANGE = "E(norm(w - w2)) <= 1", "norm(grad(f, x) - grad(f, y))"
KNOWN = {
    "a root on each side": (3, "smooth", f"{CHANGE} <= norm(x - y)", {"beta": 3}),
    "large constants": (2, "convex lipschitz", f"{CHANGE} <= G", {"G": 1000}),
    "an absolute value": (2, "convex lipschitz", "abs(f(x) - f(y)) <= norm(x - y)", {"G": 2}),
    "no curvature": (2, "lipschitz", "f(x) - f(y) <= norm(x - y)", {"G": 2}),
    "a product of norms": (
        2,
        "convex smooth",
        "dot(grad(f, x) - grad(f, zero), y) <= norm(x) * norm(y)",
        {"beta": 2},
    ),
    "self-bounding": (6, "nonnegative smooth", "norm(grad(f, x))^2 <= f(x)", {"beta": 3}),
    "a weakly convex prox": (
        2,
        "weakly_convex",
        "norm(prox(f, x, 1/2) - prox(f, y, 1/2)) <= norm(x - y)",
        {"rho": 1},
    ),
    "a Lipschitz, weakly convex envelope": (
        2,
        "weakly_convex lipschitz",
        "norm(env_grad(f, x, 1/2)) <= 1",
        {"rho": 1, "G": 2},
    ),
    "clipping": (3, "convex", "norm(clip(grad(f, x), 2) - clip(grad(f, y), 1)) <= 1", {}),
    "a ball": (2, "convex", "norm(project(x) - project(y)) <= radius(W)", {"more": 'domain = "ball"'}),
    "nonsmooth stability": (
        1.5 + math.sqrt(0.5),
        "convex lipschitz",
        DISTANCE,
        {"setting": "neighbors", "more": SGD.format(1), "G": 1, "n": 2, "T": 2},
    ),
    "long smooth steps": (
        4.5 + math.sqrt(3),
        "convex smooth lipschitz",
        DISTANCE,
        {"setting": "neighbors", "more": SGD.format(3), "G": 1, "beta": 1, "n": 2, "T": 2},
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_the_program_and_its_certified_case_reach_the_known_worst_ratio(name, tmp_path):
    ratio, losses, claim, keys = KNOWN[name]
    progress, best, _ = searched(claim_of(tmp_path, losses, claim, **keys))
    assert best.value == pytest.approx(ratio, rel=2e-4)
    assert 0.999 * ratio < max(each.finding.ratio for each in progress.found.solved_for) <= ratio


def test_a_claim_that_fails_only_where_both_sides_are_negative_is_refuted(tmp_path):
    progress, _, _ = searched(claim_of(tmp_path, "convex", "dot(grad(f, x), x) <= 2 * dot(grad(f, x), x)"))
    assert progress.found.refutation.finding.rhs < 0


def test_an_equation_is_tried_in_both_directions(tmp_path):
    claim = claim_of(tmp_path, "smooth", f"{CHANGE} == 2 * norm(x - y)", beta=2)
    assert searched(claim)[0].found.refutation


def test_a_branch_is_tried_both_ways(tmp_path):
    claim = "(0 if norm(x) <= 1 else norm(grad(f, x))) <= G / 2"
    assert searched(claim_of(tmp_path, "convex lipschitz", claim, G=1))[1].value == pytest.approx(2, rel=1e-4)


def test_the_minimiser_of_a_mean_stays_where_the_program_put_it(tmp_path):
    """With no strong convexity, rounding the slopes would move it far."""
    more = 'assume = ["norm(argmin(F_S)) <= 1"]'
    claim = claim_of(
        tmp_path, "convex smooth", "F_S(zero) - F_S(argmin(F_S)) <= 0.499", more, "dataset", beta=1, n=2
    )
    assert searched(claim)[0].found.refutation


def test_the_worst_case_of_a_true_claim_is_kept_as_its_closest(tmp_path):
    progress, _, _ = searched(claim_of(tmp_path, "smooth", f"{CHANGE} <= 4 * norm(x - y)", beta=3))
    assert progress.found.refutation is None
    assert [each.finding.ratio for each in progress.found.closest] == [pytest.approx(0.75, rel=1e-3)]


def test_a_tree_too_large_to_solve_gives_a_start_from_one_sequence(tmp_path):
    keys = {"setting": "neighbors", "more": SGD.format(1), "G": 1, "n": 4, "T": 7}
    _, best, [start] = searched(claim_of(tmp_path, "convex lipschitz", "E(norm(w - w2)) <= 100", **keys))
    assert best is None
    assert start["d"] > 3


@pytest.mark.parametrize(
    ("claim", "part"),
    [
        ("norm(sign(x)) <= d", "coordinates"),
        ("log(1 + norm(x)) <= norm(x)", "`log`"),
        ("0 <= (f(x) - f(y))^2", "product"),
    ],
)
def test_a_result_names_the_part_that_has_no_reading(claim, part, tmp_path):
    result = boundcheck.check(claim_of(tmp_path, "convex", claim), effort="quick")
    assert result.verdict == "holds"
    assert part in result.unread


def test_the_conic_solver_finds_a_largest_eigenvalue():
    matrix = np.random.default_rng(0).normal(size=(4, 4))
    blocks = [conic.Block("semidefinite", np.eye(10)), conic.Block("zero", conic.packed(np.eye(4))[None], -1)]
    found = conic.unpacked(conic.maximise(conic.packed(matrix), blocks).x)
    assert np.sum(found * matrix) == pytest.approx(np.linalg.eigvalsh(matrix + matrix.T)[-1] / 2, rel=1e-6)


def test_the_conic_solver_gives_no_point_of_an_infeasible_program():
    assert conic.maximise(np.ones(1), [conic.Block("nonnegative", np.array([[1.0], [-1.0]]), -1)]).x is None


@pytest.mark.parametrize("bound", ["diameter(C)", "max(diameter(C), 0)", "E(diameter(C))"])
def test_a_diameter_as_a_bound_is_named_as_unread(bound):
    points = {name: {"type": "point", "in": "C"} for name in "xy"}
    claim = boundcheck.Claim(f"norm(x - y) <= {bound}", vars={"C": {"type": "set"}, **points})
    with pytest.raises(NoReadingError, match="diameter"):
        searched(claim)


def test_a_solver_that_drifts_from_a_tiny_set_does_not_mislead_the_climb():
    """Frank-Wolfe's gap is known to be at most this bound, wherever the set lies."""
    claim = boundcheck.Claim(
        "f(x[T]) - f(u) <= 2 * beta * D^2 / (T + 2)",
        setting="function",
        losses=["convex", "smooth"],
        algorithm={"init": ["x = x0"], "step": ["x = x + 2 / (t + 2) * (lmo(C, grad(f, x)) - x)"]},
        vars={
            "C": {"type": "set", "is": ["diameter(D)"]},
            "D": {"min": "1/32", "max": "1/32"},
            **{name: {"type": "point", "in": "C"} for name in ("x0", "u")},
        },
    )
    progress, best, _ = searched(claim)
    assert max(best.value, *progress.solved_at.values()) < 0.76


def test_an_optimum_that_breaks_its_own_inequalities_is_not_reported():
    """Scaled badly, this program's solver ends at ratios of 15 and more. The bound is true."""
    claim = boundcheck.load(Path(__file__).parents[1] / "data/pairs/fista.claim.toml")
    ladders = Search(spaces_of(claim), tools_for(0), Effort(EFFORTS["normal"])).run().ladders
    solved = {each.size: each.ratio for ladder in ladders for each in ladder.solved}
    assert max(solved.values()) < 1
    assert solved[2] == pytest.approx(9 / 16, rel=1e-5)
