"""A property-based theorem checker for learning theory and differential privacy.

The names in `__all__` are the public API. Each is imported when first used, since pytest loads this
package in every run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from boundcheck.errors import InputError
from boundcheck.version import __version__

if TYPE_CHECKING:
    from boundcheck import strategies
    from boundcheck.assertions import assert_holds
    from boundcheck.audits.privacy import audit_privacy
    from boundcheck.audits.stability import audit_stability
    from boundcheck.catalog import load
    from boundcheck.checks.check import check, prove
    from boundcheck.checks.probe import probe
    from boundcheck.checks.prox import prox
    from boundcheck.language.claim import Claim
    from boundcheck.results import Result

__all__ = [
    "Claim",
    "InputError",
    "Result",
    "__version__",
    "assert_holds",
    "audit_privacy",
    "audit_stability",
    "check",
    "load",
    "probe",
    "prove",
    "prox",
    "strategies",
]

_HOMES = {
    "Claim": "language.claim",
    "Result": "results",
    "assert_holds": "assertions",
    "audit_privacy": "audits.privacy",
    "audit_stability": "audits.stability",
    "check": "checks.check",
    "load": "catalog",
    "probe": "checks.probe",
    "prove": "checks.check",
    "prox": "checks.prox",
}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module("boundcheck.strategies")
    if name not in _HOMES:
        raise AttributeError(f"module 'boundcheck' has no attribute {name!r}")
    return getattr(import_module(f"boundcheck.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
