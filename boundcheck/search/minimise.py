"""The last step to a minimal counterexample: delete structure and round numbers, in exact arithmetic.

It needs no genes, so it works on a user's own example too. Only a certified case replaces the current one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
from flint import ctx

from boundcheck.certify import PRECISIONS, Certificate, Certifier
from boundcheck.errors import TooLargeError
from boundcheck.evaluate.instances import instances_of
from boundcheck.evaluate.membership import with_constants
from boundcheck.evaluate.session import Options
from boundcheck.kernel.rounding import height, simpler_numbers
from boundcheck.kernel.terms import Point, Term, Terms
from boundcheck.language.case import Case, case_fault
from boundcheck.language.fields import Spec
from boundcheck.language.values import spline_fault
from boundcheck.learning.kinds import SPLINE
from boundcheck.search.score import score_batch
from boundcheck.solvers.arrays import FLOATS

_WORK_OF_MINIMISING, _WORK_OF_A_TRY, _EXACT_OVER_FLOAT = 700_000, 500, 8
Path = tuple[Any, ...]


def minimise(certifier: Certifier, certificate: Certificate) -> Certificate:
    return _Minimiser(certifier, certificate).run()


class _Minimiser:
    def __init__(self, certifier: Certifier, certificate: Certificate) -> None:
        self._certifier, self._spec, self._best = certifier, certifier.claim.spec, certificate
        self._work = self._last_work = 0.0
        # Floats screen the candidates, unless the excess is too small for them to see.
        self._floats_see_it = self._looks_violated(certificate.case)

    def run(self) -> Certificate:
        improved = True
        while improved and self._work < _WORK_OF_MINIMISING:
            improved = False
            while any(map(self._accept, _deletions(self._best.case, self._spec))):
                improved = True
            for path, _ in list(numbers_of(self._best.case)):
                improved |= any(map(self._accept, _roundings(self._best.case, path)))
        return self._best

    def _accept(self, case: Case) -> bool:
        """Try the case as it is, and with the tightest constants."""
        if self._work >= _WORK_OF_MINIMISING or not _is_well_formed(case) or case_fault(case, self._spec):
            return False
        options = [case]
        if case.constants and (case.losses, case.region) != (self._best.case.losses, self._best.case.region):
            with ctx.workprec(PRECISIONS[0]):
                tight = with_constants(replace(case, constants={}), self._spec).constants
            options.insert(0, replace(case, constants={**case.constants, **tight}))
            self._work += _WORK_OF_A_TRY
        for option in options[: 1 if options[0] == options[-1] else 2]:
            if _size(option) >= _size(self._best.case) or (
                self._floats_see_it and not self._looks_violated(option)
            ):
                continue
            self._work += _EXACT_OVER_FLOAT * self._last_work
            try:
                certificate = self._certifier.certify(option, levels=2)
            except TooLargeError:
                continue
            if certificate.status == "refuted":
                self._best = certificate
                return True
        return False

    def _looks_violated(self, case: Case) -> bool:
        program = self._certifier.claim.programs[case.algorithm]
        instances = instances_of(case, self._certifier.points, FLOATS)
        try:
            with np.errstate(all="ignore"):
                scores = score_batch(self._spec, program, instances, Options(memo=self._certifier.memo))
        except TooLargeError:
            return False
        self._last_work = scores.work
        self._work += _WORK_OF_A_TRY + scores.work
        return bool(scores.violated.item())


def numbers_of(value: Any, path: Path = ()) -> Iterator[tuple[Path, Fraction]]:
    if isinstance(value, Fraction):
        yield path, value
    elif is_dataclass(value):
        for entry in fields(value):
            yield from numbers_of(getattr(value, entry.name), (*path, entry.name))
    elif isinstance(value, tuple | dict):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers_of(part, (*path, key))


def _changed(value: Any, path: Path, change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(value)
    key, rest = path[0], path[1:]
    if isinstance(value, dict):
        return {**value, key: _changed(value[key], rest, change)}
    if isinstance(value, tuple):
        return (*value[:key], _changed(value[key], rest, change), *value[key + 1 :])
    return replace(value, **{key: _changed(getattr(value, key), rest, change)})


def _size(case: Case) -> tuple[int, float]:
    # A scale of 1 is not written, so it trades places with 0 as the simplest.
    numbers = [
        Fraction(0) if path[-1] == "scale" and number == 1 else number or Fraction(path[-1] == "scale")
        for path, number in numbers_of(case)
    ]
    sizes = (case.size, case.steps)
    tall = sum(max(abs(number.numerator), number.denominator) > 100 for number in numbers)
    return len(numbers), 5 * tall + sum(math.log(1 + height(number)) for number in numbers) + sum(
        map(math.log1p, sizes)
    )


def _is_well_formed(case: Case) -> bool:
    terms = [term for loss in case.losses for term in loss]
    positive = [
        *case.constants.values(),
        *([case.region.radius] if case.region else []),
        *([] if case.b0 is None else [case.b0]),
    ]
    return (
        all(number > 0 for number in positive)
        and all(min(term.scale, term.ridge) >= 0 for term in terms)
        and not any(term.kind == SPLINE and spline_fault(term.knots, term.slopes) for term in terms)
    )


def _roundings(case: Case, path: Path) -> Iterator[Case]:
    numbers = dict(numbers_of(case))
    if path not in numbers:
        return
    for simpler in simpler_numbers(numbers[path]):
        if path[0] == "probs":
            # The others keep their proportions, so that the total stays 1.
            if 0 <= simpler <= 1 and numbers[path] != 1:
                rest = (1 - simpler) / (1 - numbers[path])
                yield replace(
                    case, probs=tuple(simpler if i == path[1] else p * rest for i, p in enumerate(case.probs))
                )
            continue
        equal = [
            other for other, number in numbers.items() if other[0] == path[0] and number == numbers[path]
        ]
        if len(equal) > 1 and equal[0] == path and path[0] in ("eta", "variables"):
            yield _set(case, equal, simpler)
        yield _set(case, [path], simpler)


def _set(case: Case, paths: list[Path], number: Fraction) -> Case:
    for path in paths:
        case = _changed(case, path, lambda _: number)
    return case


def _without(entries: tuple[Any, ...], index: int) -> tuple[Any, ...]:
    return entries[:index] + entries[index + 1 :]


def _deletions(case: Case, spec: Spec) -> Iterator[Case]:
    return chain(_fewer_steps(case), _fewer_examples(case), _fewer_dimensions(case, spec), _fewer_terms(case))


def _fewer_steps(case: Case) -> Iterator[Case]:
    for steps in sorted({1, case.steps // 2, case.steps - 1}):
        if 0 < steps < case.steps:
            yield replace(case, steps=steps, eta=case.eta[:steps])
    if len(case.eta) > 1:
        yield replace(case, steps=case.steps - 1, eta=case.eta[1:])
    coins = len(next(iter(case.outputs.values()), ()))
    for coin in range(coins * (coins > 1)):
        yield replace(
            case, outputs={counts: _without(points, coin) for counts, points in case.outputs.items()}
        )
    if len(case.outputs) > 1:
        yield replace(case, outputs={None: next(iter(case.outputs.values()))})


def _fewer_examples(case: Case) -> Iterator[Case]:
    for index in range(len(case.losses) * (len(case.losses) > 1)):
        probs = _without(case.probs, index)
        if sum(probs) or not case.probs:
            yield replace(
                case,
                losses=_without(case.losses, index),
                counts=_without(case.counts, index),
                counts2=_without(case.counts2, index),
                probs=tuple(probability / sum(probs) for probability in probs),
            )
    for smaller in simpler_numbers(Fraction(case.n)):
        if smaller.denominator == 1 and smaller > 0:
            yield replace(case, n=int(smaller))
    for index, shared in enumerate(map(min, case.counts, case.counts2 or case.counts)):
        for smaller in simpler_numbers(Fraction(shared)):
            if smaller.denominator == 1 and smaller >= 0:
                counts, counts2 = (
                    tuple(count - (shared - int(smaller)) * (i == index) for i, count in enumerate(each))
                    for each in (case.counts, case.counts2)
                )
                yield replace(case, counts=counts, counts2=counts2)


def _fewer_dimensions(case: Case, spec: Spec) -> Iterator[Case]:
    for axis in range(case.dimension * (1 < case.dimension <= 8)):

        def flat(points: tuple[Point, ...], axis: int = axis) -> tuple[Point, ...]:
            return tuple(_without(point, axis) for point in points)

        yield replace(
            case,
            losses=tuple(tuple(replace(term, a=flat(term.a)) for term in loss) for loss in case.losses),
            region=case.region and replace(case.region, center=_without(case.region.center, axis)),
            outputs={counts: flat(points) for counts, points in case.outputs.items()},
            variables={
                name: _without(value, axis)
                if isinstance(value, tuple) and spec.variables[name] is None
                else value
                for name, value in case.variables.items()
            },
        )


def _fewer_terms(case: Case) -> Iterator[Case]:
    for index, loss in enumerate(case.losses):
        for simpler in _simpler_losses(loss):
            yield replace(case, losses=(*case.losses[:index], simpler, *case.losses[index + 1 :]))


def _simpler_losses(loss: Terms) -> Iterator[Terms]:
    for position, term in enumerate(loss):
        if len(loss) > 1:
            yield _without(loss, position)
        shorter: list[Term] = [
            replace(term, knots=_without(term.knots, knot), slopes=_without(term.slopes, knot))
            for knot in range(len(term.knots) * (len(term.knots) > 1))
        ]
        shorter += [
            replace(term, a=_without(term.a, plane), b=_without(term.b, plane))
            for plane in range(len(term.a) * (len(term.a) > 1))
        ]
        yield from ((*loss[:position], each, *loss[position + 1 :]) for each in shorter)
