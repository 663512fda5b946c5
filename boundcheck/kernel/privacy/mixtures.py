"""Two mixtures of unit normals, as balls at the working precision."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from flint import arb, ctx

from boundcheck.kernel.privacy import cells
from boundcheck.kernel.privacy.bounds import normal_tail
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Masses
from boundcheck.kernel.privacy.single import Smooth

Components: TypeAlias = list[tuple[arb, arb]]
"""Weights and means. The first mean is 0, and the rest move away from it."""

_MOST_NODES = (2_000, 8_000, 60_000, 400_000)
"""Counted once for each component."""
_TRAPEZOID_BITS = 64


@dataclass(frozen=True)
class Mixtures(Smooth):
    first: Components
    second: Components
    crossing: arb
    """An output at which the loss is not positive, and above which it grows."""

    def means(self) -> tuple[arb, arb]:
        return self.first[-1][1], self.second[-1][1]

    def midpoint(self) -> arb:
        return self.crossing

    def tails(self, x: arb) -> Masses:
        plain = normal_tail(x)
        first, second = self.first[0][0] * plain, self.second[0][0] * plain
        for weight, mean in self.first[1:]:
            first += weight * normal_tail(x - mean)
        for weight, mean in self.second[1:]:
            second += weight * normal_tail(x - mean)
        return first, second

    def loss(self, x: arb) -> arb:
        return (_density(self.first, x) / _density(self.second, x)).log()

    def edges(self, low: arb, count: int, depth: float) -> list[arb]:
        """From `low` until P has as little mass left as a normal has beyond `depth`."""
        if len(self.first) > 2:
            rooms = ((mean, depth**2 + 2 * weight.log()) for weight, mean in self.first)
            return cells.line(low, max((mean + room.sqrt()).mid() for mean, room in rooms if room > 0), count)
        shift = self.first[-1][1]
        resume, pause = shift - LEFT_DEPTH, low.max(arb(depth)) + 1
        if not resume > pause + 1:
            return cells.line(low, shift + depth, count)
        return cells.line(low, pause, count // 2) + cells.line(resume, shift + depth, count // 2)

    def moment(self, order: arb, level: int) -> arb | None:
        """The integral of f = P^order Q^(1 - order) by the trapezoid rule, or None if that is too dear.

        At height y above the line a mixture lies in a sector, whose angle is y times the range of its means.
        So |f(x + iy)| <= M f(x), with M = exp(y^2 / 2) / cos(half of Q's angle)^(order - 1), and with spacing
        h the rule has a relative error of at most 2 M / (exp(2 pi y / h) - 1).
        """
        (top, other), zero = self.means(), arb(0)
        widest, moved = abs(top).max(abs(other)), max(self.first, self.second, key=len)[1:]
        smallness = (order - 1).min(arb(1)) * sum((w * abs(mean).min(arb(1)) for w, mean in moved), zero) ** 2
        digits = _TRAPEZOID_BITS * math.log(2) - min(float(smallness.log()), 0)
        depth = math.sqrt(2 * digits)
        strip = min(float(3 / widest), depth, float(2 / abs(other) / order.sqrt()) if other != 0 else depth)
        if not strip > 0:
            return None
        log_size = arb(strip) ** 2 / 2 - (order - 1) * (strip * other / 2).cos().log()
        spacing = 2 * math.pi * strip / (digits + float(log_size))
        # The slope of log f lies between left - x and right - x.
        left = order * top.min(zero) - (order - 1) * other.max(zero)
        right = order * top.max(zero) - (order - 1) * other.min(zero)
        if not (float(right - left) + 2 * depth) * (len(moved) + 1) < _MOST_NODES[level] * spacing:
            return None
        first, last = math.floor((float(left) - depth) / spacing), math.ceil((float(right) + depth) / spacing)
        with ctx.workprec(_TRAPEZOID_BITS + math.ceil(digits / math.log(2) + math.log2(float(order)))):
            nodes = [arb(spacing) * index for index in range(first, last + 1)]
            logs = ((x, _density(self.first, x).log(), _density(self.second, x).log()) for x in nodes)
            values = [(q + order * (p - q) - x * x / 2).exp() for x, p, q in logs]
            total = sum(values, zero) * spacing
            rest = values[0] / (left - nodes[0]) + values[-1] / (nodes[-1] - right)
            error = 2 * log_size.exp() / (2 * arb.pi() * strip / spacing).expm1()
            return (total / (1 + error)).union((total + rest) / (1 - error)) * (2 * arb.pi()).rsqrt()


def _density(components: Components, x: arb) -> arb:
    """Over that of N(0, 1)."""
    total = components[0][0]
    for weight, mean in components[1:]:
        total += weight * (mean * (x - mean / 2)).exp()
    return total
