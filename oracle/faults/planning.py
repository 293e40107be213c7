"""Faults and notes of planners."""

from .fault import Fault

PLANNING: list[Fault] = []
