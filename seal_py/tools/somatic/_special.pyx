"""Functions of arrays that give the same bits on any CPU, as NumPy's own do not."""

from libc.math cimport INFINITY

import numpy as np


cdef extern from "tools/somatic/native/special.h" nogil:
    double natural_log(double)
    double exponential(double)
    double c_log_gamma "log_gamma"(double)
    double digamma(double)
    double c_log_binomial_tail "log_binomial_tail"(double n, double k, double p)

ctypedef double (*function)(double) noexcept nogil

# Mutect2's step size, passes over the data, and least shapes.
cdef double RATE = 0.01, LEAST_ALPHA = 1, LEAST_BETA = 0.5
cdef int EPOCHS = 10


cdef mapped(function each, given):
    result = np.array(given, np.float64, order="C")
    cdef double[::1] values = result.reshape(-1)
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            values[i] = each(values[i])
    return result


cdef double log_or_least(double x) noexcept nogil:
    return natural_log(x) if x > 0 else -INFINITY


cdef double bounded_exp(double x) noexcept nogil:
    return exponential(min(x, 700))


def log(values):
    return mapped(log_or_least, values)


def exp(values):
    return mapped(bounded_exp, values)


def log_gamma(values):
    return mapped(c_log_gamma, values)


def log_binomial_tail(trials, least, chances):
    cdef double[:, :] given = np.array(np.broadcast_arrays(trials, least, chances), np.float64)
    result = np.empty(given.shape[1])
    cdef double[::1] logs = result
    for i in range(given.shape[1]):
        logs[i] = c_log_binomial_tail(given[0, i], given[1, i], given[2, i])
    return result


def fit_beta(
    double alpha, double beta, const double[:] depths, const double[:] reads,
    const double[:] weights
):
    """Move a beta-binomial's shape towards the data, a step for each item."""
    cdef double common, towards_alpha, towards_beta
    cdef Py_ssize_t i
    with nogil:
        for _ in range(EPOCHS):
            for i in range(depths.shape[0]):
                if weights[i] < 1e-9:
                    continue
                common = digamma(alpha + beta) - digamma(depths[i] + alpha + beta)
                towards_alpha = digamma(alpha + reads[i]) - digamma(alpha) + common
                towards_beta = digamma(beta + depths[i] - reads[i]) - digamma(beta) + common
                alpha = max(alpha + RATE * towards_alpha * weights[i], LEAST_ALPHA)
                beta = max(beta + RATE * towards_beta * weights[i], LEAST_BETA)
    return alpha, beta
