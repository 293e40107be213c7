"""The Robbins–Monro decision for a typed schedule, and how slow that schedule is."""

from .decision import Decision, decide, power_law
from .pace import Pace, pace, self_loop_error

__all__ = ["Decision", "Pace", "decide", "pace", "power_law", "self_loop_error"]
