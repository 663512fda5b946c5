"""How much of each term of a bound the cases need. The whole is often tight only where a term is 0."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from flint import ctx

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.judge import PRECISIONS, Finding
from boundcheck.language.claim import Claim
from boundcheck.language.summands import summands
from boundcheck.results import Table
from boundcheck.search.engine import Search
from boundcheck.search.examiner import Trial
from boundcheck.search.progress import Effort
from boundcheck.search.scorer import Scorer
from boundcheck.search.space import Space
from boundcheck.search.tools import Tools

_SHARE_OF_EFFORT = 0.2
_NEGLIGIBLE, _ALL_OF_IT = 1e-3, 0.995


@dataclass(frozen=True)
class TermUse:
    text: str
    weight: float
    """Its part of the bound in the closest case."""
    needed: float
    """The largest share of it that a certified case needs, the other terms being whole."""
    breach: Trial | None
    """A case that needs more than all of it, judged as a case of the claim itself."""

    @property
    def vanishes(self) -> bool:
        return abs(self.weight) < _NEGLIGIBLE

    @property
    def room(self) -> str:
        if self.needed >= _ALL_OF_IT:
            return "not at all" if self.needed >= 1 - 1e-6 else "by under 1%"
        return f"by {min(1 - self.needed, 0.99):.0%}" if self.needed > _NEGLIGIBLE else "to 0"


def term_uses(
    claim: Claim,
    spaces: Sequence[Space],
    closest: Finding,
    examples: Sequence[Finding],
    tools: Tools,
    effort: Effort,
) -> list[TermUse]:
    """Short searches for each term. Empty if the bound is no sum, or only samples speak of it."""
    if closest.sampled or not ((closest.ratio or 0) > 0 and (terms := summands(claim))):
        return []
    examiner, found = tools.examiner, list[TermUse]()
    # These cases are scored against other bounds, so the claim's own tally leaves them out.
    apart = replace(tools, scorer=Scorer(0, tools.meter, examiner.oracles.returns))

    def searched(
        variant: Claim, share: float, known: Sequence[Finding], grows: bool = False
    ) -> list[Finding]:
        share *= _SHARE_OF_EFFORT
        seconds = effort.seconds and effort.seconds * share
        short = Effort(effort.work * share, seconds, stop_at_refutation=False, stop_at_ratio=1 - 1e-7)
        within = [Space(problem, spaces[0].freedom.pinned) for problem in variant.problems.values()]
        search = Search(within, apart, short, [each.case for each in known])
        ended = search.grown() if grows else search.run()
        return [each.finding for each in (ended.refutation, *ended.closest) if each]

    is_tie = (closest.ratio or 0) >= _ALL_OF_IT
    try:
        at_closest = [
            examiner.finding(each.isolated.problem_of(closest.case), closest.case) for each in terms
        ]
        slack = sum(_needed(here) < _ALL_OF_IT for here in at_closest)
        for term, here in zip(terms, at_closest, strict=True):
            if tools.meter.is_late():
                # What the other terms need is unknown, so only a breach is worth reporting.
                return found if any(use.breach for use in found) else []
            best, breach = here, None
            if _needed(here) < _ALL_OF_IT:
                cases = (each.case for each in examples if not each.sampled and each is not closest)
                known = (examiner.finding(term.isolated.problem_of(case), case) for case in cases)
                best = max([here, *known], key=_needed)
                starts = [
                    *searched(term.favoured, 0.6 / slack, ())[:1],
                    *[best] * (_needed(best) > _NEGLIGIBLE),
                ]
                best = max([best, *searched(term.isolated, 0.4 / slack, starts)], key=_needed)
            # Beside a tie that the other terms give, the ladders of the whole claim see nothing rise.
            if is_tie and abs(_quotient(here, closest)) < _NEGLIGIBLE < _needed(best) < _ALL_OF_IT:
                best = max([best, *searched(term.isolated, 0.25, [best], grows=True)], key=_needed)
            if best.status == "refuted":
                space = next(space for space in spaces if space.owns(best.case))
                breach = Trial(space, examiner.finding(space.problem, best.case))
            found.append(TermUse(term.text, _quotient(here, closest), _needed(best), breach))
    except TooLargeError:
        return []
    return found


def _quotient(term: Finding, whole: Finding) -> float:
    with ctx.workprec(PRECISIONS[0]):
        return reals.to_float(reals.divide(term.rhs, whole.rhs))


def _needed(finding: Finding) -> float:
    if finding.status == "refuted":
        return max(finding.ratio or 0, 2)
    return max(finding.ratio or 0, 0) if finding.status == "holds" and not finding.sampled else 0


def degeneracies(uses: Sequence[TermUse]) -> Iterator[str]:
    """Of a term that the closest case does not test, unless another case does."""
    for use in uses:
        if use.vanishes and _NEGLIGIBLE < use.needed < _ALL_OF_IT:
            yield f"`{use.text}` vanishes there, and could shrink {use.room} unnoticed"
        elif use.vanishes and use.needed <= _NEGLIGIBLE:
            yield f"`{use.text}` vanishes there, and no case that was found needs it beside the others"


def terms_table(uses: Sequence[TermUse]) -> Table:
    def weight(use: TermUse) -> str:
        return f"{use.weight:.1%}" if not use.vanishes else f"{'about ' * bool(use.weight)}0 (degenerate)"

    return Table(
        "The terms of the bound",
        ("term", "part of the closest case", "could shrink unnoticed"),
        tuple((use.text, weight(use), use.room) for use in uses),
    )
