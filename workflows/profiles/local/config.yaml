# One machine, all of it. `seal run` also keeps the jobs within the memory that is granted;
# with plain Snakemake, add `resources: {own_mb: ...}`, which the jobs share as --memory.
cores: all
latency-wait: 5
max-jobs-per-timespan: 1000/1s
