"""The search: moves propose cases, climbs refine them on floats, and passes simplify counterexamples."""
