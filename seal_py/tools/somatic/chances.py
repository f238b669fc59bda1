"""The distributions that the filters use. Logs are natural."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.tools.somatic._special import exp, log, log_gamma

Reals = NDArray[np.float64]
Rows = NDArray[np.void]
Values = Any
"""A number, or an array of them."""

LN_10 = 2.302585092994046
# Stands for the log of 0, so that differences of logs stay numbers.
IMPOSSIBLE = -1e30
_GOLDEN = 0.6180339887498949


def finite_log(values: Values) -> Reals:
    return np.maximum(log(values), IMPOSSIBLE)


def log_beta(a: Values, b: Values) -> Reals:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def log_choose(n: Values, k: Values) -> Reals:
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)


def log_sequence(n: Values, k: Values, chance: Values) -> Reals:
    """Of one row of `n` trials, of which `k` succeed."""
    return np.asarray(k * finite_log(chance) + (n - k) * finite_log(1 - chance))


def log_binomial(n: Values, k: Values, chance: Values) -> Reals:
    return log_choose(n, k) + log_sequence(n, k, chance)


def log_beta_sequence(n: Values, k: Values, alpha: Values, beta: Values) -> Reals:
    """`log_sequence`, for a chance that has a beta distribution."""
    return log_beta(k + alpha, n - k + beta) - log_beta(alpha, beta)


def log_sum(logs: Values) -> Reals:
    """Over the first axis, as is `normalized`."""
    most = np.max(logs, axis=0)
    return np.asarray(most + log(exp(logs - most).sum(axis=0)))


def normalized(logs: Values) -> Reals:
    weights = exp(logs - np.max(logs, axis=0))
    return np.asarray(weights / weights.sum(axis=0))


def chance_against(log_odds: Values, log_prior: Values) -> Reals:
    """That a thing is not so, from the evidence for it and its prior chance."""
    return 1 / (1 + exp(log_odds + log_prior - finite_log(1 - exp(log_prior))))


def highest(function: Callable[[Reals], Values], low: Values, high: Values, steps: int) -> Reals:
    """Where a function with one peak has it, by golden sections. Arrays are searched in step."""
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    best = low + _GOLDEN * (high - low)
    height = function(best)
    for _ in range(steps):
        tried = low + high - best
        its_height = function(tried)
        is_better = its_height > height
        best, worse = np.where(is_better, tried, best), np.where(is_better, best, tried)
        height = np.maximum(height, its_height)
        low, high = np.where(worse < best, worse, low), np.where(worse < best, high, worse)
    return np.asarray(best)
