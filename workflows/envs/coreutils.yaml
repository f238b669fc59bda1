# All that the rules need beside Seal itself, which they take from the Python that runs Snakemake.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - coreutils
