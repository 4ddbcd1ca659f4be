# For `snakemake --profile slurm`, after `pip install snakemake snakemake-executor-plugin-slurm`.
executor: slurm
jobs: 100
retries: 1
rerun-incomplete: true
latency-wait: 60
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
