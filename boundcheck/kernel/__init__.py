"""The trusted part: what a claim means, and the only code that can say that a case refutes it."""
