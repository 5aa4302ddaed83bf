"""The mean of one experiment, and how far it can be trusted."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bounds = tuple[float, float]


class Mean(NamedTuple):
    mean: float
    stderr: float
    low: float
    high: float


@lru_cache(maxsize=4096)
def t_quantile(probability: float, freedom: float) -> float:
    from scipy import special  # scipy.stats takes several times as long to import

    return float(special.stdtrit(freedom, probability))


@lru_cache(maxsize=256)
def z_quantile(probability: float) -> float:
    from scipy import special

    return float(special.ndtri(probability))


def is_pass_fail(values: Floats) -> bool:
    return bool(len(values)) and bool(((values == 0) | (values == 1)).all())


def row_means(grid: Floats) -> Floats:
    """Each example's mean over its scored repetitions; NaN where there is none."""
    counts = (~np.isnan(grid)).sum(axis=1)
    return np.divide(np.nansum(grid, axis=1), counts, out=np.full(len(grid), np.nan), where=counts > 0)


def describe(values: Floats, bounds: Bounds | None, alpha: float = 0.05) -> Mean:
    """Wilson's interval for pass/fail; else Student's, with one pseudo-score at each bound."""
    n = len(values)
    if not n:
        return Mean(*[math.nan] * 4)
    mean = float(values.mean())
    stderr = float(values.std(ddof=1)) / math.sqrt(n) if n > 1 else math.nan
    if bounds == (0, 1) and is_pass_fail(values):
        z = z_quantile(1 - alpha / 2)
        centre = (mean + z * z / (2 * n)) / (1 + z * z / n)
        half = z * math.sqrt(mean * (1 - mean) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    elif len(padded := np.append(values, bounds or ())) > 1:
        centre = float(padded.mean())
        half = t_quantile(1 - alpha / 2, len(padded) - 1) * float(padded.std(ddof=1)) / math.sqrt(len(padded))
    else:
        return Mean(mean, stderr, math.nan, math.nan)
    floor, ceiling = bounds or (-math.inf, math.inf)
    return Mean(mean, stderr, min(max(centre - half, floor), mean), max(min(centre + half, ceiling), mean))
