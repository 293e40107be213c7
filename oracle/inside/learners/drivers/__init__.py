"""The loops of our own for code that has none. Each module here is one, and is found by itself. It holds:

RANK   where it comes among those that fit the same code, the likeliest first
KIND   "update" or "choice"
ways   the ways in which it could drive a piece of code, as plain data
drive  the loop, which runs until it is stopped
"""

from importlib import import_module
from pkgutil import iter_modules

_found = {module.name: import_module(f".{module.name}", __name__) for module in iter_modules(__path__)}
DRIVERS = dict(sorted(_found.items(), key=lambda pair: pair[1].RANK))
