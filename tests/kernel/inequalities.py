"""All the inequalities that the classes state about two points."""

from boundcheck.kernel.classes import CLASSES, curvature_slacks


def slacks(constants, at, other, minus, dot):
    for word, constant in constants.items():
        yield from (slack(at, constant, dot) for slack in CLASSES[word].pointwise)
    yield from (slack for _, slack in curvature_slacks(constants, at, other, minus, dot))
