"""Privacy mechanisms, and rigorous brackets on their true privacy loss."""

from boundcheck.kernel.privacy.brackets import Bracket, BracketGuesser, bracket
from boundcheck.kernel.privacy.laws import OutputLaw
from boundcheck.kernel.privacy.mechanisms import MECHANISMS
from boundcheck.kernel.privacy.reduction import GivenNumber, Mechanism

MEASURES = {"dp_epsilon": "delta", "dp_delta": "eps", "renyi": "order", "tradeoff": "alpha", "zcdp": None}
"""With the name of each one's argument."""

__all__ = [
    "MEASURES",
    "MECHANISMS",
    "Bracket",
    "BracketGuesser",
    "GivenNumber",
    "Mechanism",
    "OutputLaw",
    "bracket",
]
