"""Convergence reports: experiments, figures and the page. `tour` and `model_report` compute; `write_report` draws."""

from .building import model_report, tour
from .experiment import Budget
from .folder import write_report
from .variants import Variant, variants

__all__ = ["Budget", "Variant", "model_report", "tour", "variants", "write_report"]
