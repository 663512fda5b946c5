"""The names that the parts of the plugin share."""

import pytest

SUFFIX = ".claim.toml"
KEPT_CASES = ".boundcheck"
OUTPUTS = ("html", "json", "markdown", "latex")
RESULTS = pytest.StashKey[list[str]]()
"""An item's results as JSON, which xdist can carry from a worker."""
