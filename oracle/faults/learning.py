"""Faults of learners, in the order in which they are tried. One is named when a slip of it explains every step."""

from .loops import LOOPS
from .multistep import MULTISTEP
from .targets import TARGETS
from .updates import UPDATES

LEARNING = [*UPDATES, *TARGETS, *LOOPS, *MULTISTEP]
