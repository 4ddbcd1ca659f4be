# Genotype files with the same samples, such as one for each chromosome.
genotypes: [cohort.bed]
# Other files for the PCA and the mixed model, such as array calls where the scan uses imputed dosages.
# Empty means the same.
pca_genotypes: []
# With false, the scan is least squares or logistic regression, without relatives.
mixed_model: true

formula: "height ~ age + sex"
samples: [people.tsv]

# More arguments, one word each, such as ["--max-p", "1e-4"].
pca_options: []
gwas_options: []

shards: 8
threads: 4
out: results
eigene: eigene

# For each job: memory in MB, and time in minutes. The null model gets those of the PCA.
resources:
  pca: { mem_mb: 8000, runtime: 240 }
  scan: { mem_mb: 4000, runtime: 120 }
  merge: { mem_mb: 2000, runtime: 30 }
