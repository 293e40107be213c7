"""Runs someone else's file in a confined child process, from which only JSON comes back."""

from .box import Limits, Sandbox, Stopped, confinement_gaps

__all__ = ["Limits", "Sandbox", "Stopped", "confinement_gaps"]
