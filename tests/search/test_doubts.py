"""Which undecided cases count against a claim."""

from fractions import Fraction

import pytest

import boundcheck
from boundcheck.checks.check import spaces_of
from boundcheck.search.engine import Search
from boundcheck.search.progress import Effort, Progress
from boundcheck.search.tools import tools_for

STEEP = {"scale": 2**30, "kind": "max_affine", "smoothing": 1}
CHAOTIC = {
    "Z": [
        {**STEEP, "a": [[0, "-2296007/2097152"], ["2754799/16777216", 1]], "b": ["-3594175/67108864", 0]}
        | {"offset": "93792533739027337/4194304", "concavity": "1/2", "limit": "1854889/2097152"}
        | {"floor": "-1364861/65536"},
        [
            {"kind": "sigmoid", "a": [0, "34737/64"], "b": "309405/65536", "scale": 2**30},
            {"kind": "sigmoid", "a": ["-1331005/262144", "1988769/65536"], "scale": 2**30},
            {**STEEP, "a": [["1274895/1048576", 0], [0, 1], [1, 0]], "b": ["1/2", "262677/65536", "3/4"]}
            | {"concavity": "3/4", "limit": 1, "floor": 0},
        ],
    ],
    "counts": [3748, 0],
    "counts2": [3747, 1],
    "T": 2,
    "c": 10,
}
# On floats its gradient is a rounding error. Exactly it is about 1e-1781, and the bound has no enclosure.
FLAT = {
    "Z": [
        [
            {"kind": "spline", "a": ["363193/1048576"], "b": "-16251/16384", "scale": "3159677/8388608"}
            | {"knots": ["-7721279/8388608", "667329/8388608", "7721279/8388608"], "slopes": [0, -1, 0]},
            {"kind": "sigmoid", "a": ["-363193/1048576"], "b": 4096, "scale": "1/16"},
        ]
    ],
    "probs": [1],
    "n": 10**6,
    "T": 1,
    "b0": 27,
    "step": 2,
}


@pytest.mark.parametrize(("name", "example"), [("hrs-nonconvex", CHAOTIC), ("lei-prop-E.2", FLAT)])
def test_a_violation_that_is_only_the_noise_of_extreme_numbers_is_undecided_and_no_doubt(name, example):
    claim, tools = boundcheck.load(name).changed(example=[example]), tools_for(0)
    case = tools.examiner.finding(claim.problem_of(claim.examples[0]), claim.examples[0], levels=1).case
    found = Search(spaces_of(claim), tools, Effort(1, stop_at_refutation=False), [case]).run()
    assert tools.scorer.tally.undecided
    assert not found.unsettled


@pytest.mark.parametrize(("bound", "doubts"), [(4, 0), (2, 1)])
def test_an_undecided_assumption_is_a_doubt_only_where_the_sides_are_out_of_order(bound, doubts):
    claim = boundcheck.Claim(
        f"x <= {bound}", assume=["Phi(x) + Phi(-x) < 1"], vars={"x": {"min": 1, "max": 3}}
    )
    progress = Progress(spaces := spaces_of(claim), tools_for(0), Effort(1))
    trial = progress.judge_case(spaces[0], {"x": Fraction(3)})
    progress.doubt(trial)
    assert (trial.status, len(progress.found.unsettled)) == ("undecided", doubts)
