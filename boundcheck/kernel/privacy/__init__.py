"""Privacy mechanisms, and rigorous brackets on their true privacy loss."""

from boundcheck.kernel.privacy.brackets import Bracket, Guesser, bracket
from boundcheck.kernel.privacy.mechanisms import MECHANISMS, Mechanism
from boundcheck.kernel.privacy.reduction import Quantity

MEASURES = ("dp_epsilon", "dp_delta", "renyi")

__all__ = ["MEASURES", "MECHANISMS", "Bracket", "Guesser", "Mechanism", "Quantity", "bracket"]
