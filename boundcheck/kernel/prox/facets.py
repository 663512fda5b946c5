"""A polytope as constraints."""

import math
from functools import lru_cache
from itertools import combinations

from flint import fmpq, fmpq_mat

from boundcheck.errors import TooLargeError
from boundcheck.kernel.arithmetic import Vector
from boundcheck.kernel.losses import Polytope
from boundcheck.kernel.prox.program import PlaneRow, Rationals, dot, moved, rationals, size
from boundcheck.kernel.reals import ZERO, Real

MOST_FACES = 5000


def _normals(rows: list[Rationals]) -> list[Rationals]:
    """A basis of the directions that are orthogonal to all the rows."""
    basis, nullity = fmpq_mat([list(row) for row in rows]).numer_denom()[0].nullspace()
    found = [tuple(map(fmpq, each)) for each in basis.transpose().tolist()[:nullity]]
    return [tuple(entry / size(each) for entry in each) for each in found]


@lru_cache(maxsize=64)
def facets(polytope: Polytope[Real, Vector]) -> tuple[PlaneRow, ...]:
    """The equations of the flat that it spans, and each plane in that flat with no corner beyond it."""
    corners = list(dict.fromkeys(map(rationals, polytope.corners)))
    across = _normals([moved(each, -1, corners[0]) for each in corners])
    rows = dict.fromkeys(PlaneRow(a, dot(a, corners[0]), None, None) for a in across)
    if math.comb(len(corners), rank := len(corners[0]) - len(across)) > MOST_FACES:
        raise TooLargeError(
            f"a set is over the limit of {MOST_FACES:,} possible faces. Give it fewer points."
        )
    for face in combinations(corners, rank) if rank else ():
        normal, *others = _normals([*across, *(moved(each, -1, face[0]) for each in face)])
        for a in () if others else (normal, tuple(-each for each in normal)):
            if all(dot(a, each) <= dot(a, face[0]) for each in corners):
                rows[PlaneRow(a, dot(a, face[0]), ZERO, None)] = None
    return tuple(rows)
