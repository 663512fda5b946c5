"""The Gram reading: points as symbolic vectors, and each class by its inequalities.

It holds in every dimension. The worst-case program and the proof checker both read problems through it.
"""
