"""Dask clusters: how they start, who belongs to one, and how its processes call each other.

The `Keeper` lives in the scheduler, and an `Agent` in each worker. Clients and tasks reach both
through a `Link`. Importing this package imports no Dask.
"""
