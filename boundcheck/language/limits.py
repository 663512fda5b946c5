"""The stated limits. Each is above what a real claim needs, and keeps a bad one from hanging."""

FILE_BYTES = 1_000_000
KEY_PARTS = 30
FORMULA_CHARACTERS = 10_000
FORMULA_DEPTH = 100
FORMULA_PARTS = 30_000
"""With every let written out."""
ENTRIES = 1_000
"""Of `assume`, [vars], [let], `init` or `step`."""
EXPONENT = 10**9
STEPS = 100_000
DATASET_SIZE = 10**15
DIMENSION = 100
EXAMPLE_DIMENSION = 1_000
"""Higher than for the search, since a case may come from rows of data."""
SEQUENCE_LENGTH = 10_000
ATOMS = 200
"""The values of a law in an example."""
NESTING = 4
"""The lengths of one variable."""
BATCH = 10_000
VARIABLE_SIZE = 10**300
