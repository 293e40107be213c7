"""Claims about tabular reinforcement learning, with their checks, proofs and witnesses.

Names load on first use, so that `strategies` and `certificates` can be imported without the catalogue.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .catalogue import CLAIMS, verify
    from .claim import Claim, Result

__all__ = ["CLAIMS", "Claim", "Result", "verify"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".catalogue", __name__), name)
