"""A solution of the optimality conditions, where the quadratic may be neither symmetric nor definite."""

from contextlib import suppress

from flint import fmpq, fmpq_mat

from boundcheck.kernel.prox.enclosure import Enclosure, Sphere, clamped, enclose_on_sphere
from boundcheck.kernel.prox.least_norm import on_the_faint_face
from boundcheck.kernel.prox.polish import polish
from boundcheck.kernel.prox.program import Program, Rationals, UncertifiedError, size
from boundcheck.kernel.reals import ONE, ZERO

_FAINT_PULL_BITS = (64, 512)


def enclose_stationary(program: Program, sphere: Sphere | None) -> Enclosure | None:
    """None if there is none. No guess is read, so equal programs have the same answer."""
    point = None
    with suppress(UncertifiedError, ZeroDivisionError):
        if not program.curves:
            point = _on_a_face(program) if program.rows else _least_solution(program)
            if point is None and not sphere:
                return None
    if point is not None and (not sphere or sphere.room(point) >= 0):
        return Enclosure(point)
    if not (sphere and program.is_convex()):
        raise UncertifiedError
    if point is not None and program.dimension == 1:
        return clamped(Enclosure(point), sphere)
    return enclose_on_sphere(program, sphere, sphere.center, ZERO)


def _least_solution(program: Program) -> Rationals | None:
    matrix, dimension = program.quadratic, program.dimension
    rows = zip((matrix * matrix.transpose()).tolist(), program.linear, strict=True)
    echelon, rank = fmpq_mat([[*row, -right] for row, right in rows]).rref()
    weights = [ZERO] * dimension
    for line in echelon.tolist()[:rank]:
        if (pivot := next(column for column, entry in enumerate(line) if entry)) == dimension:
            return None
        weights[pivot] = line[-1]
    return tuple((fmpq_mat([weights]) * matrix).entries())


def _on_a_face(program: Program) -> Rationals:
    """A point solves the conditions exactly when a firm pull toward it leaves it where it is."""
    firm = ONE + size(program.quadratic.entries())
    for bits in _FAINT_PULL_BITS:
        point, _ = on_the_faint_face(program, fmpq(1, 2**bits), (ZERO,) * program.dimension)
        if polish(program.pulled(firm, point), point).point == point:
            return point
    raise UncertifiedError
