# One Slurm job for each step. Spills go to the node's $TMPDIR; the config's `scratch` names
# another disk. The output folder and all inputs must be visible from the nodes.
executor: slurm
jobs: 100
max-threads: 16 # The most for one job. Unlike `cores`, it also holds on the node.
latency-wait: 60
retries: 1 # With twice the memory and time.
slurm-pass-command-as-script: true # Keeps the shell away from quotes and $ in folder names.
slurm-init-seconds-before-status-checks: 10
# default-resources:
#   slurm_partition: main
#   slurm_account: sequencing
# slurm-status-command: squeue # Where Slurm keeps no accounts.
