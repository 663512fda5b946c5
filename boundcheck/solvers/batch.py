"""Many cases of one problem and of the same sizes, on floats.

A number is an array with the axes (dataset, swap, path, case), of which only the last is longer than 1
here. By sort, a batch holds:

- `Size`: an int. Only a number of examples that follows from a `Multiset` is a number, and may vary;
- `Scalar`: a number. `Point`: an array with its coordinates in front;
- `Several` scalars, a `Law` and a `Multiset` (of int64): an array with its entries in front;
- `Function`: a loss on floats; `Several` functions: a list of them; `Ball`: a ball on floats;
- `Outputs`: a function from counts, with their entries in front, to an array of (coins, coordinates, ...);
- `Label`: the word.
"""

from dataclasses import dataclass
from typing import Any


@dataclass
class Batch:
    size: int
    """The number of cases."""
    values: dict[str, Any]
