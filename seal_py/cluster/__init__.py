"""Jobs on Dask: the executor, and how clusters start. Importing this package imports no Dask.

Every task is an ordinary future. A plugin in the scheduler and an `Agent` in each worker add
what Dask lacks, and serve the store.
"""
