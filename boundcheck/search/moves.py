"""Every move of the search. `benchmarks/ablation.py` measures what is lost without each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from boundcheck.search import horizons, ladders, landmarks, starts
from boundcheck.search.climb import Climb
from boundcheck.search.progress import Progress
from boundcheck.search.worst_case.move import dear_programs, worst_cases


class Stage(Enum):
    SURVEY = auto()
    """After the first climb, each is played to its end."""
    EXPLORE = auto()
    """Until the effort is spent, each turn goes to the first that wants it."""
    SIZES = auto()
    """Once exploring has found good small cases, each is played to its end."""
    REVIEW = auto()
    """When exploring is over, each is played to its end."""
    CLOSE = auto()
    """If nothing has refuted the claim, they take turns."""


@dataclass(frozen=True)
class Move:
    name: str
    why: str
    stage: Stage
    play: Callable[[Progress], Iterator[Climb | None]] = lambda progress: iter(())
    """Yields climbs for the search to follow. It may also hand any case to `Progress.judge_case`."""
    prepare: Callable[[Progress, Climb], None] = lambda progress, climb: None
    """Improves the start of another move's climb."""


MOVES = (
    Move(
        "survey", "No far end of a size, and no rare shape, is left to chance.", Stage.SURVEY, starts.survey
    ),
    Move(
        "known", "An example or a remembered case is often near the worst.", Stage.EXPLORE, starts.known_cases
    ),
    Move(
        "worst case",
        "The worst loss of a class is often in no family that a climb can reach.",
        Stage.EXPLORE,
        worst_cases,
    ),
    Move(
        "graft",
        "A bound that one step attains may fail when a second meets a bend, and no slope leads there.",
        Stage.EXPLORE,
        starts.grafts,
    ),
    Move(
        "change",
        "A good case with another step, loss or dimension is often better.",
        Stage.EXPLORE,
        starts.changes_of_structure,
    ),
    Move("fresh", "Hypothesis draws what no earlier case suggests.", Stage.EXPLORE, starts.fresh_cases),
    Move("swarm", "One greedy climb stops at the nearest tie.", Stage.EXPLORE, prepare=starts.swarm_first),
    Move(
        "standard objects",
        "No slope leads to a regular body, a cycle, a table of values or a law on a grid.",
        Stage.SIZES,
        ladders.standard_objects,
    ),
    Move(
        "ladders",
        "A tight case at T = 1 takes all the effort, and many bounds fail only at large sizes.",
        Stage.SIZES,
        ladders.every_ladder,
    ),
    Move(
        "within the limits",
        "A case that is too large to judge often fails at a size that is not.",
        Stage.REVIEW,
        ladders.within_the_limits,
    ),
    Move("onward", "A ratio that is left rising may be about to pass 1.", Stage.REVIEW, ladders.onward),
    Move("dear programs", "A worst case may pass 1 only on a long run.", Stage.REVIEW, dear_programs),
    Move(
        "down again",
        "A ratio may seem to rise only because the last rung has had more of the effort.",
        Stage.REVIEW,
        ladders.down_again,
    ),
    Move(
        "fractions",
        "A tie or a pole is at a plain fraction, where floats only come near.",
        Stage.CLOSE,
        landmarks.plain_fractions,
    ),
    Move(
        "written",
        "Floats cannot land on 0.1, or on most numbers in the claim.",
        Stage.CLOSE,
        landmarks.written_numbers,
    ),
    Move("ends", "A bound may fail only in the last digits before an end.", Stage.CLOSE, landmarks.open_ends),
    Move(
        "sweep",
        "A violation may lie at any scale, or where floats underflow or overflow.",
        Stage.CLOSE,
        landmarks.sweeps,
    ),
    Move(
        "jumps",
        "Floats put the jump of a floor or a comparison on either side.",
        Stage.CLOSE,
        landmarks.jumps,
    ),
    Move(
        "unbounded",
        "A bound may fail only on a cone or a subspace, and every set of a case is bounded.",
        Stage.CLOSE,
        horizons.unbounded_sets,
    ),
    Move("blind", "Floats cannot tell an overflow from a violation.", Stage.CLOSE, landmarks.blind_spots),
)
