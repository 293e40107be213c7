"""Summaries over seeds, which lie along the first axis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, stdtrit

from .content import Curve
from .wording import figure, slope

BAND = "Medians, with the middle 80% of the seeds shaded."
MEAN_BAND = "Means, with their 95% intervals shaded."


def median(values: np.ndarray) -> Any:
    return _quantile(values, 0.5)


def _quantile(values: np.ndarray, share: float) -> Any:
    """Interpolated, except next to a run that diverged."""
    with np.errstate(invalid="ignore"):
        between = np.quantile(values, share, axis=0)
    return np.where(np.isfinite(between), between, np.quantile(values, share, axis=0, method="higher"))[()]


def median_curve(label: str, x: Any, values: np.ndarray, colour: int) -> Curve:
    return Curve(label, x, median(values), colour=colour, band=(_quantile(values, 0.1), _quantile(values, 0.9)))


def mean_interval(values: np.ndarray) -> tuple[Any, Any, Any]:
    """The mean, and the ends of Student's 95% interval, which one seed leaves undefined."""
    mean, seeds = values.mean(axis=0), len(values)
    margin = stdtrit(seeds - 1, 0.975) * values.std(axis=0, ddof=1) / np.sqrt(seeds) if seeds > 1 else np.nan
    return mean, mean - margin, mean + margin


def mean_curve(label: str, x: Any, values: np.ndarray, colour: int) -> Curve:
    mean, low, high = mean_interval(values)
    return Curve(label, x, mean, colour=colour, band=(low, high))


def share_curve(label: str, x: Any, happened: np.ndarray, colour: int) -> Curve:
    """The share of the seeds, with Clopper and Pearson's exact 95% interval."""
    k, n = happened.sum(axis=0), len(happened)
    low = np.where(k > 0, betaincinv(np.maximum(k, 1), n - k + 1, 0.025), 0)
    high = np.where(k < n, betaincinv(k + 1, np.maximum(n - k, 1), 0.975), 1)
    return Curve(label, x, k / n, colour=colour, band=(low, high))


@dataclass(frozen=True)
class Rate:
    """error ∝ t^slope over `steps`, with a 95% interval for the slope."""

    slope: float
    low: float
    high: float
    steps: np.ndarray
    line: np.ndarray

    def __str__(self) -> str:
        return slope(self.slope) + (f" ({slope(self.low)} to {slope(self.high)})" if np.isfinite(self.low) else "")


def fit_rate(steps: np.ndarray, errors: np.ndarray, floor: float, decades: float = 1.5) -> Rate | None:
    """Least squares on log–log axes over the last decades, seed by seed, since only seeds are independent.

    Errors below `floor` measure the reference's own inaccuracy, and have no rate.
    """
    late = steps >= steps[-1] / 10**decades
    if late.sum() < 3 or not (np.isfinite(errors[:, late]) & (errors[:, late] > floor)).all():
        return None
    slopes, heights = np.polyfit(np.log(steps[late]), np.log(errors[:, late]).T, 1)
    mean, low, high = map(float, mean_interval(slopes))
    return Rate(mean, low, high, steps[late], np.exp(heights.mean() + mean * np.log(steps[late])))


def with_interval(values: np.ndarray) -> str:
    mean, _, high = mean_interval(values)
    if not high > mean:
        return figure(mean)
    places = 1 - int(np.floor(np.log10(high - mean)))  # two digits of the margin, and the mean to match
    return " ± ".join(f"{round(x, places):z,.{max(places, 0)}f}" for x in (mean, high - mean)).replace("-", "−")
