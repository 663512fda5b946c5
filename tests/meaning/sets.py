"""The reference's sets, on a line or in the plane, in plain fractions."""

from fractions import Fraction
from itertools import combinations

from tests.meaning.arithmetic import Irrational, to_precise


def rational(x):
    """An irrational is taken at its 90 digits."""
    if type(x) is tuple:
        return tuple(map(rational, x))
    if type(x) is not Irrational:
        return Fraction(x)
    return (-1 if x < 0 else 1) * x.man * Fraction(2) ** x.exp


def like(inputs, point):
    """The point, as irrationals if any of the inputs is one."""
    return tuple(map(to_precise, point)) if Irrational in map(type, inputs) else point


def dot(x, y):
    return sum(a * b for a, b in zip(x, y, strict=True))


def moved(x, factor, y):
    return tuple(a + factor * b for a, b in zip(x, y, strict=True))


def minus(x, y):
    return moved(x, -1, y)


def distance_squared(x, y):
    return dot(gap := minus(x, y), gap)


def turned(x):
    return (-x[1], x[0]) if len(x) == 2 else x


def both_ways(directions):
    return [tuple(sign * each for each in direction) for direction in directions for sign in (1, -1)]


def axes(dimension):
    return [tuple(Fraction(i == j) for j in range(dimension)) for i in range(dimension)]


class Hull:
    def __init__(self, corners):
        self.corners, self._pairs = corners, list(combinations(dict.fromkeys(corners), 2))
        normals = both_ways([*axes(len(corners[0])), *(turned(minus(*pair)) for pair in self._pairs)])
        self.walls = [(normal, max(dot(normal, each) for each in corners)) for normal in normals]
        """The set is where no dot(normal, x) is above its height."""
        self.edges = [(a, b) for a, b in self.walls if sum(dot(a, each) == b for each in set(corners)) > 1]

    def holds(self, x):
        return all(dot(normal, x) <= height for normal, height in self.walls)

    def contains(self, numbers, x):
        excess = (numbers.scalar("-", numbers.dot(normal, x), height) for normal, height in self.walls)
        return numbers.side(numbers.fold("max", excess, -1)) <= 0

    def project(self, numbers, point):
        x, nearby = rational(point), [self.corners[0]]
        for start, end in self._pairs:
            share = dot(minus(x, start), minus(end, start)) / distance_squared(end, start)
            nearby.append(moved(start, min(max(share, 0), 1), minus(end, start)))
        return like(point, x if self.holds(x) else min(nearby, key=lambda each: distance_squared(each, x)))

    def lowest(self, numbers, a):
        best = self.corners[0]
        for corner in self.corners[1:]:
            best = corner if numbers.compare("<", numbers.dot(a, corner), numbers.dot(a, best)) else best
        return best

    def diameter(self, numbers):
        return numbers.fold("max", (numbers.norm(minus(*pair)) for pair in self._pairs), Fraction(0))

    def max_norm(self, numbers):
        return numbers.fold("max", map(numbers.norm, self.corners), 0)


class Ball:
    def __init__(self, center, radius):
        self.center, self.radius = center, radius

    def contains(self, numbers, x):
        return numbers.compare("<=", numbers.norm(numbers.combine("-", x, self.center)), self.radius)

    def project(self, numbers, x):
        offset = numbers.combine("-", x, self.center)
        return numbers.combine("+", self.center, numbers.clip(offset, self.radius))

    def lowest(self, numbers, a):
        if not numbers.side(length := numbers.norm(a)):
            return self.center
        reach = numbers.combine("*", a, numbers.scalar("/", self.radius, length))
        return numbers.combine("-", self.center, reach)

    def diameter(self, numbers):
        return 2 * self.radius

    def max_norm(self, numbers):
        return numbers.scalar("+", numbers.norm(self.center), self.radius)
