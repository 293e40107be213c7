"""What was sound when coursework was written, and today's libraries refuse. It is put back, or at least not blamed."""

import re
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

LIBRARIES = ("numpy", "pandas", "scipy", "gymnasium", "gym", "bellcheck", "time", "collections")
ONCE_ALLOWED = re.compile(
    r"only 0-dimensional arrays|array element with a sequence|Population must be a sequence|Invalid value .* for dtype"
    r"|'dict_(keys|values|items)' object is not subscriptable|out of bounds for u?int|unexpected keyword.*deque_size"
)


def forwarded(wrapper: Any, name: str) -> Any:
    """Before Gymnasium 1.0 a wrapper passed on what it did not have."""
    if name.startswith("_") or name == "env":
        raise AttributeError(name)
    return getattr(wrapper.env, name)


REMOVED = [
    *((np, name, value) for name, value in {"float": float, "int": int, "bool8": np.bool_}.items()),
    *((np, name, value) for name, value in {"Inf": np.inf, "NINF": -np.inf, "NaN": np.nan}.items()),
    (gymnasium.Wrapper, "__getattr__", forwarded),
]


def scalar(value: Any) -> Any:
    """`int` and `float` once took an array of one element."""
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def append_row(frame: Any, row: Any, ignore_index: bool = False) -> Any:
    """`DataFrame.append`, which pandas 2 removed and which much coursework grows its table with."""
    import pandas

    rows = row if isinstance(row, pandas.DataFrame) else pandas.DataFrame([row])
    return pandas.concat([frame, rows.astype(frame.dtypes.to_dict(), errors="ignore")], ignore_index=ignore_index)


def may_be_a_version(error: BaseException) -> bool:
    """Whether another version of a library may not have raised this."""
    if not isinstance(error, AttributeError):
        return ONCE_ALLOWED.search(str(error)) is not None
    name = error.obj.__name__ if isinstance(error.obj, ModuleType) else type(error.obj).__module__
    return name.partition(".")[0] in LIBRARIES
