"""The minimiser of least norm of a convex program that need not be strongly convex."""

from collections.abc import Iterable
from dataclasses import replace

from flint import arb, fmpq, fmpq_mat

from boundcheck.kernel.prox import enclosure
from boundcheck.kernel.prox.enclosure import Enclosure, Fit, Sphere
from boundcheck.kernel.prox.polish import on_same_face, polish
from boundcheck.kernel.prox.program import (
    PlaneGroup,
    PlaneRow,
    Program,
    Rationals,
    UncertifiedError,
    dot,
    moved,
    outer,
    size,
    squared_distance,
    upper,
)
from boundcheck.kernel.reals import ONE, ZERO, enclose

_FAINT_PULL_BITS = (64, 256, 1024, 4096, 16384, 65536)


def enclose_least_norm(program: Program, sphere: Sphere | None, guess: Rationals) -> Enclosure | None:
    """None if there is no minimiser."""
    if modulus := program.modulus():
        return enclosure.enclose_minimiser(program, sphere, guess, modulus)
    if not program.is_convex():
        raise UncertifiedError
    if escape := _escape(program):
        if sphere and program.dimension == 1:
            return Enclosure(moved(sphere.center, sphere.radius / abs(escape[0]), escape))
        return enclosure.enclose_on_sphere(program, sphere, guess, ZERO) if sphere else None
    try:
        return _enclose_attained(program, sphere, guess)
    except UncertifiedError:
        # The free minimisers may be out of reach, far off in a curve's tail, and yet not matter.
        if sphere is None:
            raise
        return enclosure.enclose_on_sphere(program, sphere, guess, ZERO)


def _enclose_attained(program: Program, sphere: Sphere | None, guess: Rationals) -> Enclosure:
    """For a program that has a minimiser over the whole space."""
    # The least norm has no part along a direction that nothing sees, so curvature there changes nothing.
    firm = _stiffened(program, [*(row.a for row in program.rows), *(curve.a for curve in program.curves)])
    found = enclosure.simplified(firm, enclosure.fit(firm, guess, _least_norm), _least_norm)
    free = Enclosure(found.point, _radius(firm, found))
    if sphere is None:
        return free
    if program.dimension == 1:
        return enclosure.clamped(free, sphere)
    if (
        free.radius <= sphere.radius
        and Sphere(sphere.center, sphere.radius - free.radius).room(free.point) >= 0
    ):
        return free
    if not free.radius:
        unstiffened = found.model.quadratic - firm.quadratic + program.quadratic
        ties = _minimisers(replace(found.model, quadratic=unstiffened), found.point)
        assert ties is not None
        nearest = _project(sphere.center, ties)
        if not sphere.room(nearest):
            return Enclosure(nearest)
        if sphere.room(nearest) > 0 and not any(found.misfits):
            return enclosure.enclose_minimiser(
                _distance((ZERO,) * program.dimension, ties), sphere, nearest, ONE
            )
    if found.model.modulus() and (slid := _slid_into(sphere, free, firm.quadratic - program.quadratic)):
        return slid
    return enclosure.enclose_on_sphere(program, sphere, guess, ZERO)


def _slid_into(sphere: Sphere, free: Enclosure, flat: fmpq_mat) -> Enclosure | None:
    """The least minimiser in the ball, if `free` can slide into it along the columns of `flat`.

    Those columns are orthogonal to the true `free` point, and span the only way to stay a minimiser.
    """
    echelon, rank = flat.rref()
    if not rank:
        return None
    basis, center = fmpq_mat(echelon.tolist()[:rank]), fmpq_mat(len(sphere.center), 1, sphere.center)
    along = tuple((basis.transpose() * (basis * basis.transpose()).solve(basis * center)).entries())
    gap = arb(squared_distance(moved(free.point, 1, along), sphere.center)).sqrt() + arb(0, free.radius)
    room = sphere.radius**2 - gap * gap
    if not room > 0:
        return None
    if not any(along):
        return free
    share = (1 - (room / dot(along, along)).sqrt()).max(arb(0))
    middle = enclosure.rounded(share)
    return Enclosure(moved(free.point, middle, along), free.radius + upper(share - middle) * size(along))


def _distance(anchor: Rationals, constraints: tuple[PlaneRow, ...]) -> Program:
    return replace(Program.empty(len(anchor)), rows=constraints).pulled(ONE, anchor)


def _project(point: Rationals, constraints: tuple[PlaneRow, ...]) -> Rationals:
    return polish(_distance(point, constraints), point).point


def _stiffened(program: Program, seen: Iterable[Rationals]) -> Program:
    """With curvature added along each flat direction that is orthogonal to all of `seen`."""
    numerators, _ = fmpq_mat([*program.quadratic.tolist(), *map(list, seen)]).numer_denom()
    basis, nullity = numerators.nullspace()
    quadratic = program.quadratic
    for direction in basis.transpose().tolist()[:nullity]:
        quadratic = quadratic + outer(tuple(map(fmpq, direction)))
    return replace(program, quadratic=quadratic)


def _escape(program: Program) -> Rationals | None:
    """A direction along which the program falls for ever, if there is one. Otherwise it has a minimiser."""
    origin = (ZERO,) * program.dimension
    # Seen from far away every bend is a kink at the origin, and whatever grows quadratically is a wall.
    rows = [replace(row, b=ZERO, softness=ZERO) for row in program.rows]
    rows += [PlaneRow(tuple(line), ZERO, None, None) for line in program.quadratic.tolist()]
    rows += [curve.from_afar() for curve in program.curves]
    groups = tuple(PlaneGroup(group.weight) for group in program.groups)
    far = replace(program, quadratic=program.quadratic * 0, rows=tuple(rows), groups=groups, curves=())
    level = _minimisers(far, origin)
    if level is None:
        return polish(far.pulled(ONE, origin), origin).point
    # A curve is strictly convex, so it keeps the program falling along a level direction that it sees.
    for curve in program.curves:
        for sign in (1, -1):
            if any(direction := _project(moved(origin, sign, curve.a), level)):
                return direction
    return None


def _minimisers(program: Program, point: Rationals) -> tuple[PlaneRow, ...] | None:
    """Constraints that describe all the minimisers, or None if the point is not one of them."""
    solution = polish(program.pulled(ONE, point), point)
    if solution.point != point:
        return None
    constraints = [PlaneRow(tuple(line), dot(line, point), None, None) for line in program.quadratic.tolist()]
    pairs = list(zip(program.rows, solution.slopes, strict=True))
    leaders = {row.group: row for row, slope in pairs if row.group is not None and slope}
    shifts = program.shifts(enumerate(solution.slopes))
    for row, slope in pairs:
        a, b = row.a, row.b + row.softness * slope
        if row.group is not None:
            a, b = moved(a, -1, leaders[row.group].a), b - leaders[row.group].b
            b += dot(a, shifts[row.group])
        # A slope at a bound stays optimal on one side of its kink, and any other on the kink alone.
        at_low, at_high = (bound is not None and slope == bound for bound in (row.low, row.high))
        constraints.append(PlaneRow(a, b, ZERO if at_low else None, ZERO if at_high else None))
    return tuple(constraints)


def _least_norm(program: Program, guess: Rationals) -> Rationals:
    """Exactly, for a program without curves. A faint pull to the origin shows the face that it is on."""
    if program.modulus():
        return polish(program, guess).point
    origin = (ZERO,) * program.dimension
    for bits in _FAINT_PULL_BITS:
        point, guess = on_the_faint_face(program, fmpq(1, 2**bits), guess)
        if (ties := _minimisers(program, point)) is not None:
            return _project(origin, ties)
    raise UncertifiedError


def on_the_faint_face(program: Program, pull: fmpq, guess: Rationals) -> tuple[Rationals, Rationals]:
    """The stationary point on the face where a pull to the origin ends, unchecked, and where it ends."""
    near = polish(program.pulled(pull, (ZERO,) * program.dimension), guess)
    free = [program.rows[index] for index in near.free]
    leaders = {row.group: row.a for row in free if row.group is not None}
    normals = [row.a if row.group is None else moved(row.a, -1, leaders[row.group]) for row in free]
    return on_same_face(_stiffened(program, normals), near), near.point


def _radius(program: Program, found: Fit) -> fmpq:
    """How far the model's minimiser of least norm can be from the program's.

    Tilt each curve's model until its slope is right at the true minimisers: the two then have the same
    ones. Those tilts are bounded first, and then how far they can move the point.
    """
    if not any(found.misfits):
        return ZERO
    if enclosure.is_pinned(found.model.pulled(ONE, found.point), found.point, 2 * found.tilt(program)):
        return ZERO
    tilts = _tilts_to_truth(program, found)
    if modulus := found.model.modulus():
        return dot(tilts, (size(curve.a) for curve in program.curves)) / modulus
    corners = [
        _least_norm(found.model.tilted(sign * len(tilts) * tilt, curve.a), found.point)
        for curve, tilt in zip(program.curves, tilts, strict=True)
        for sign in (1, -1)
    ]
    # While it stays on one piece, the point of least norm is an affine function of the tilts.
    if len({_piece(program, corner) for corner in corners}) > 1:
        raise UncertifiedError
    return upper(arb(max(squared_distance(corner, found.point) for corner in corners)).sqrt())


def _tilts_to_truth(program: Program, found: Fit) -> list[fmpq]:
    """Subgradients are monotone, so the residuals' errors r obey sum(weight * k * r^2) <= `energy`.

    Here k is a curve's least curvature within `span` of the fit, which holds if no r can reach span / 2.
    """
    span = fmpq(1, 2**20)
    bends = [
        curve.curvature(enclose(arb(curve.residual(found.point)) + arb(0, span))) for curve in program.curves
    ]
    if not all(each > 0 for each in bends):
        raise UncertifiedError
    parts = list(zip(program.curves, bends, found.misfits, found.curvatures, strict=True))
    energy = sum((curve.weight * misfit**2 / bend.lower() for curve, bend, misfit, _ in parts), arb(0))
    tilts = []
    for curve, bend, misfit, curvature in parts:
        error = (energy / (curve.weight * bend.lower())).sqrt()
        if not 2 * error < span:
            raise UncertifiedError
        tilts.append(upper(curve.weight * (misfit + (bend.upper() + curvature) * error)))
    return tilts


def _piece(program: Program, point: Rationals) -> tuple[bool, ...]:
    """Which side of every knot the point is on, or that it is on the knot."""
    if any(group.softness for group in program.groups):
        raise UncertifiedError
    sides = []
    for row in program.rows:
        residual = row.residual(point)
        if row.group is None:
            knots = [bound * row.softness for bound in (row.low, row.high) if bound is not None]
        else:
            knots = [max(other.residual(point) for other in program.rows if other.group == row.group)]
        sides += [side for knot in knots for side in (residual < knot, residual > knot)]
    return tuple(sides)
