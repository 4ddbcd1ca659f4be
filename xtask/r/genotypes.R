# A simulated cohort in every format, with answers from PLINK 2 and from R.
source("cases.R")
set.seed(1)
scratch <- function(name) file.path(tempdir(), name)
plink <- function(...) stopifnot(system2("plink2", c(..., "--threads", 1, "--silent")) == 0)
keep <- function(from, to = from) stopifnot(file.copy(scratch(from), file.path(folder, to), overwrite = TRUE))
vcf <- function(name, chromosome, ids, alt, format, fields, people) {
  header <- c("##fileformat=VCFv4.2", sprintf("##contig=<ID=%s>", unique(chromosome)), '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">', paste(c("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", people), collapse = "\t"))
  writeLines(c(header, paste(chromosome, 3000000L + 200000L * seq_along(ids), ids, "A", alt, ".", ".", ".", format, apply(fields, 1, paste, collapse = "\t"), sep = "\t")), scratch(name))
}

# Three populations, ten children, rare variants, missing calls, and X, Y and MT.
n <- 301
chromosome <- rep(c(1:4, "X", "Y", "MT"), c(rep(350, 4), 20, 5, 5))
ids <- paste0("rs", seq_along(chromosome))
people <- sprintf("%05d", 1:n)
male <- runif(n) < 0.5
common <- ifelse(seq_along(ids) %% 10 == 0, 0.02, runif(length(ids), 0.1, 0.9))
frequency <- sapply(c(0.03, 0.06, 0.1), function(fst) rbeta(length(ids), common * (1 - fst) / fst, (1 - common) * (1 - fst) / fst))[, 1 + 1:n %% 3]
g <- matrix(rbinom(length(frequency), 2, frequency), length(ids))
for (child in 1:10) g[, n + 1 - child] <- rbinom(length(ids), 1, g[, child] / 2) + rbinom(length(ids), 1, g[, child + 30] / 2)
haploid <- outer(chromosome == "X", male) | chromosome %in% c("Y", "MT")
g[haploid] <- 2 * rbinom(sum(haploid), 1, frequency[haploid])
g[runif(length(g)) < 0.02 | outer(chromosome == "Y", !male)] <- NA
varies <- apply(g, 1, function(row) length(unique(na.omit(row))) > 1)
g[!varies, which(male)[1:2]] <- rep(c(0, 2), each = sum(!varies))
vcf("cohort.vcf", chromosome, ids, "G", "GT", matrix(ifelse(is.na(g), "./.", c("0/0", "0/1", "1/1")[g + 1]), length(ids)), people)
write.table(data.frame(`#IID` = people, SEX = 2 - male, check.names = FALSE), scratch("sex.psam"), quote = FALSE, row.names = FALSE)
plink("--vcf", scratch("cohort.vcf"), "--psam", scratch("sex.psam"), "--make-bed", "--out", scratch("cohort"))
for (ending in c("bed", "bim", "fam")) keep(paste0("cohort.", ending))

sheet <- data.frame(IID = people, age = round(runif(n, 20, 70)), centre = sample(c("north", "south", "west"), n, TRUE))
sheet$height <- round(170 + 0.1 * sheet$age + 3 * replace(g[7, ], is.na(g[7, ]), 1) + rnorm(n, sd = 5), 2)
sheet$weight <- replace(round(rnorm(n, 70, 9), 2), sample(n, 40), NA)
sheet$ill <- 1 + rbinom(n, 1, plogis(-1.6 + 0.02 * sheet$age))
sheet$age[5] <- NA
write_tsv(sheet[n:1, ], "people.tsv")
read_plink <- function(name) read.delim(scratch(name), check.names = FALSE, colClasses = c(IID = "character", IID1 = "character", IID2 = "character"))

plink("--bfile", scratch("cohort"), "--nonfounders", "--pca 2 meanimpute", "--make-king-table --king-table-filter 0.0884", "--out", scratch("pca"))
vectors <- read_plink("pca.eigenvec")[c("IID", "PC1", "PC2")]
vectors[-1] <- lapply(vectors[-1], function(v) v * sign(v[which.max(abs(v))]))
names(vectors)[1] <- "#IID"
as_is <- c("pca", "cohort.bed", "--as-is", "-k", "2")
add_case(as_is, tables = list(eigenvalues.tsv = data.frame(pc = 1:2, eigenvalue = scan(scratch("pca.eigenval"), quiet = TRUE))), tolerance = 1e-5)
# The solver promises a residual of 1e-4 for a whole vector, which says nothing of the relative error of an entry near 0.
add_case(as_is, tables = list(pca.eigenvec = vectors[abs(vectors$PC1) > 0.01 & abs(vectors$PC2) > 0.01, ]), tolerance = 1e-4)
kin <- read_plink("pca.kin0")
write_tsv(data.frame(sample_1 = kin$IID2, sample_2 = kin$IID1, kinship = kin$KINSHIP)[order(kin$IID2, kin$IID1), ], "kinship.tsv")

plink("--bfile", scratch("cohort"), "--chr 1-4 --nonfounders --missing --het --hardy --freq --out", scratch("checks"))
checks <- function(ending) read.delim(scratch(paste0("checks.", ending)))
write_tsv(data.frame(sample = people, missing_rate = checks("smiss")$F_MISS, inbreeding = checks("het")$F), "sample_measures.tsv")
write_tsv(data.frame(variant = checks("vmiss")$ID, missing_rate = checks("vmiss")$F_MISS, alt_frequency = checks("afreq")$ALT_FREQS, hwe_p = checks("hardy")$P), "variant_measures.tsv")

scan_command <- function(input, ...) c("gwas", input, "cbind(height, weight, ill) ~ age + centre", "--samples", "people.tsv", "--as-is", ...)
from_plink <- function(input, step) {
  plink(input, "--pheno", file.path(folder, "people.tsv"), "--pheno-name height weight ill --covar-name age centre --glm omit-ref hide-covar no-firth cols=+beta --out", scratch("scan"))
  columns <- function(name) with(subset(read_plink(name), !is.na(P)), data.frame(rsid = ID, beta = BETA, standard_error = SE, p_value = P, n = OBS_CT))
  lapply(list(height.tsv = "scan.height.glm.linear", weight.tsv = "scan.weight.glm.linear"), function(name) { rows <- columns(name); rows[seq(nrow(rows), 1, by = -step), ] })
}
add_case(scan_command("cohort.bed"), tables = from_plink(c("--bfile", scratch("cohort")), 3), tolerance = 2e-5)

# PLINK's scan adjusted for its own PCs.
write.table(merge(read_plink("pca.eigenvec")[c("IID", "PC1", "PC2")], sheet[c("IID", "age")]), scratch("covariates"), quote = FALSE, row.names = FALSE)
plink("--bfile", scratch("cohort"), "--pheno", file.path(folder, "people.tsv"), "--pheno-name height --covar", scratch("covariates"), "--autosome --glm omit-ref hide-covar --out", scratch("adjusted"))
adjusted <- read_plink("adjusted.height.glm.linear")
write_tsv(with(adjusted[seq(7, 1400, by = 7), ], data.frame(rsid = ID, beta = BETA, standard_error = SE)), "adjusted.tsv")

# Firth's test, by maximising the penalised likelihood as it is defined.
firth <- function(x, y) {
  objective <- function(beta) { p <- plogis(c(x %*% beta)); sum(dbinom(y, 1, p, log = TRUE)) + determinant(crossprod(x * sqrt(p * (1 - p))))$modulus[1] / 2 }
  best <- function(f, size) optim(numeric(size), f, method = "BFGS", control = list(fnscale = -1, reltol = 1e-15, maxit = 2000, ndeps = rep(1e-5, size)))
  with <- best(objective, ncol(x))
  c(beta = with$par[ncol(x)], p_value = pchisq(2 * (with$value - best(function(beta) objective(c(beta, 0)), ncol(x) - 1)$value), 1, lower.tail = FALSE))
}
in_r <- function(trait, variants, ...) do.call(rbind, lapply(variants, function(variant) {
  data <- cbind(sheet, g = g[variant, ], male)
  fit <- glm(reformulate(c("age", "centre", if (chromosome[variant] == "X") "male", "g"), trait), data = data, control = list(epsilon = 1e-14, maxit = 100), ...)
  test <- coef(summary(fit))["g", ]
  data.frame(rsid = ids[variant], beta = test[[1]], standard_error = test[[2]], p_value = test[[4]], effect_allele_frequency = weighted.mean(fit$model$g, if (chromosome[variant] == "X") 2 - fit$model$male else rep(1, nobs(fit))) / 2, n = nobs(fit))
}))
sampled <- c(seq(7, 1400, by = 30), 1401:1405)
add_case(scan_command("cohort.bed"), tables = list(weight.tsv = in_r("weight", c(sampled, 20, 40)), ill.tsv = in_r("ill - 1", sampled, family = binomial)), tolerance = 1e-6)
# Ranks are taken among the samples that have the covariates, as qqnorm takes them but with ties at their mean.
used <- !is.na(sheet$weight + sheet$age)
scores <- replace(rep(NA, n), used, qnorm((rank(sheet$weight[used]) - 0.5) / sum(used)))
add_case(scan_command("cohort.bed", "--rank-normalize"), tables = list(weight.tsv = in_r("scores", sampled)), tolerance = 1e-6)
separated <- head(Filter(function(variant) sum(g[variant, ], na.rm = TRUE) %in% 2:6 && all(sheet$ill[which(g[variant, ] > 0)] == 1), 1:1400), 4)
penalised <- sapply(separated, function(variant) with(na.omit(cbind(sheet[c("age", "centre", "ill")], g = g[variant, ])), firth(model.matrix(~ scale(age) + centre + g), ill - 1)))
add_case(scan_command("cohort.bed"), tables = list(ill.tsv = data.frame(rsid = ids[separated], t(penalised), note = "Firth: separation")), tolerance = 1e-4)

# Each kind of PGEN record: dense, sparse and all dosages, phases, LD, and rare variants.
rows <- rep(1:30, each = 2)
calls <- g[rows, ]
calls[seq(4, 60, by = 4), ] <- 2 - calls[seq(4, 60, by = 4), ]
blurred <- matrix(runif(length(calls)), 60) < c(1, 1, 0.5, 0.5, 0.03, 0.03, 0, 0, 0, 0, 0, 0)
dosages <- round(ifelse(blurred, pmin(2, pmax(0, calls + rnorm(length(calls), sd = 0.1))), calls) * 64) / 64
phased <- ifelse(calls == 1, sample(c("0|1", "1|0", "0/1"), length(calls), TRUE), c("0|0", "", "1|1")[calls + 1])
vcf("dosages.vcf", 1, paste0("v", 1:60), "G", "GT:DS", matrix(ifelse(is.na(calls), "./.:.", paste0(phased, ":", dosages)), 60), people)
plink("--vcf", scratch("dosages.vcf"), "dosage=DS --make-pgen --out", scratch("dosages"))
for (ending in c("pgen", "pvar", "psam")) keep(paste0("dosages.", ending))
for (format in c("bgen-1.2 ref-first id-paste=iid", "bgen-1.3 ref-first id-paste=iid bits=13", "vcf bgz vcf-dosage=DS")) {
  plink("--pfile", scratch("dosages"), "--export", format, "--out", scratch(sub(" .*", "", format)))
}
keep("bgen-1.2.bgen", "dosages-zlib.bgen"); keep("bgen-1.3.bgen", "dosages-zstd.bgen")
undated <- function(from, to, type) stopifnot(system(sprintf("bcftools view --no-version %s | grep -v '^##fileDate' | bcftools view --no-version -O%s -o %s", scratch(from), type, file.path(folder, to))) == 0)
undated("vcf.vcf.gz", "dosages.vcf.gz", "z"); undated("vcf.vcf.gz", "dosages.bcf", "b")
tables <- from_plink(c("--pfile", scratch("dosages")), 1)
add_case(scan_command("dosages.pgen"), tables = tables, tolerance = 2e-5)
# Each other format rounds the dosages its own way, so R is given those that the file holds.
vcf_dosages <- function(name) {
  lines <- system(sprintf("bcftools query -f '[%%GT=%%DS\t]\\n' %s", file.path(folder, name)), intern = TRUE)
  cells <- do.call(rbind, strsplit(lines, "\t"))
  called <- c(`0` = 0, `1` = 1)[substr(cells, 1, 1)] + c(`0` = 0, `1` = 1)[substr(cells, 3, 3)]
  stated <- as.numeric(sub(".*=", "", cells))
  matrix(ifelse(is.na(stated), called, stated), nrow(cells))
}
bgen_dosages <- function(name, inflate) {
  file <- file(file.path(folder, name), "rb")
  on.exit(close(file))
  number <- function(size) readBin(file, "integer", size = size, endian = "little")
  skip <- function(size) readBin(file, "raw", number(size))
  skip(4)
  t(replicate(60, {
    skip(2); skip(2); skip(2); number(4)
    replicate(number(2), skip(4))
    block <- inflate(skip(4)[-(1:4)])
    phased <- block[9 + n] == 1
    bits <- as.integer(block[10 + n])
    chances <- matrix(2^(1:bits - 1) %*% matrix(as.integer(rawToBits(block[-(1:(10 + n))]))[1:(2 * n * bits)], bits), 2) / (2^bits - 1)
    ifelse(block[8 + 1:n] >= 128, NA, 2 - (if (phased) 1 else 2) * chances[1, ] - chances[2, ])
  }))
}
unzstd <- function(bytes) {
  writeBin(bytes, scratch("block.zst"))
  stopifnot(system2("zstd", c("-dqf", scratch("block.zst"))) == 0)
  readBin(scratch("block"), "raw", 1e6)
}
held <- list(dosages.vcf.gz = vcf_dosages("dosages.vcf.gz"), dosages.bcf = vcf_dosages("dosages.bcf"),
  `dosages-zlib.bgen` = bgen_dosages("dosages-zlib.bgen", function(bytes) memDecompress(bytes, "gzip")), `dosages-zstd.bgen` = bgen_dosages("dosages-zstd.bgen", unzstd))
for (input in names(held)) {
  fits <- function(trait) do.call(rbind, lapply(tables[[paste0(trait, ".tsv")]]$rsid, function(id) {
    fit <- lm(reformulate(c("age", "centre", "g"), trait), cbind(sheet, g = held[[input]][as.integer(sub("v", "", id)), ]))
    test <- coef(summary(fit))["g", ]
    data.frame(rsid = id, beta = test[[1]], standard_error = test[[2]], p_value = test[[4]], n = nobs(fit))
  }))
  add_case(scan_command(input), tables = list(height.tsv = fits("height"), weight.tsv = fits("weight")), tolerance = 5e-6)
}

alternatives <- rep(c(2, 3, 5, 7), 3)
drawn <- function() t(sapply(seq_along(alternatives), function(site) sample(0:alternatives[site], n, TRUE, prob = c(1, 1, rep(c(0.3, 0.01, 0)[ceiling(site / 4)], alternatives[site] - 1)))))
fields <- replace(matrix(paste0(drawn(), "|", drawn()), 12), runif(12 * n) < 0.03, "./.")
vcf("alleles.vcf", 1, paste0("m", 1:12), sapply(alternatives, function(count) paste(strrep("G", 1:count), collapse = ",")), "GT", fields, people)
plink("--vcf", scratch("alleles.vcf"), "--make-pgen --out", scratch("alleles"))
for (ending in c("vcf", "pgen", "pvar", "psam")) keep(paste0("alleles.", ending))

# The mixed model by its definition: REML on the whole kinship, and generalised least squares without the chromosome.
frequencies <- rowMeans(g, na.rm = TRUE) / 2
markers <- which(chromosome %in% 1:4 & pmin(frequencies, 1 - frequencies) >= 0.01)
filled <- ifelse(is.na(g), 2 * frequencies, g)[markers, ]
z <- t(apply(filled, 1, function(row) (row - mean(row)) / sqrt(mean((row - mean(row))^2))))
heritable <- data.frame(IID = people, sown = round(rnorm(n), 2), yield = round(c(rnorm(nrow(z)) %*% z) / sqrt(nrow(z)) + rnorm(n), 3))
heritable$yield[sample(n, 30)] <- NA
write_tsv(heritable, "heritable.tsv")
has <- !is.na(heritable$yield)
whitened <- function(h2, used, columns) backsolve(chol(h2 * crossprod(z[used, has]) / sum(used) + (1 - h2) * diag(sum(has))), columns, transpose = TRUE)
x <- cbind(1, heritable$sown[has])
restricted <- function(h2) {
  w <- whitened(h2, markers > 0, cbind(x, heritable$yield[has], diag(sum(has))))
  -(sum(has) - 2) * log(sum(lm.fit(w[, 1:2], w[, 3])$residuals^2)) + 2 * sum(log(diag(w[, -(1:3)]))) - determinant(crossprod(w[, 1:2]))$modulus[1]
}
h2 <- optimize(restricted, c(0, 0.99), maximum = TRUE, tol = 1e-8)$maximum
gls <- do.call(rbind, lapply(seq(7, 1400, by = 30), function(variant) {
  calls <- g[variant, has]
  w <- whitened(h2, chromosome[markers] != chromosome[variant], cbind(heritable$yield[has], x, ifelse(is.na(calls), mean(calls, na.rm = TRUE), calls)))
  test <- coef(summary(lm(w[, 1] ~ 0 + w[, -1])))[3, ]
  data.frame(rsid = ids[variant], beta = test[[1]], standard_error = test[[2]], p_value = test[[4]])
}))
w <- whitened(h2, markers > 0, cbind(x, heritable$yield[has], t(z[, has])))
predicted <- h2 / length(markers) * c(crossprod(w[, -(1:3)], lm.fit(w[, 1:2], w[, 3])$residuals)) / apply(filled, 1, function(row) sqrt(mean((row - mean(row))^2)))
write_tsv(data.frame(rsid = ids[markers], weight = signif(predicted, 6))[seq(1, length(markers), by = 20), ], "weights.tsv")
add_case(c("gwas", "cohort.bed", "yield ~ sown", "--samples", "heritable.tsv", "--as-is", "--model", "mixed", "--prior", "normal"),
  tables = list(yield.tsv = gls, scan_summary.tsv = data.frame(trait = "yield", model = "mixed", h2)), tolerance = 1e-4)
write_cases(character(), c(system2("plink2", "--version", stdout = TRUE), system2("bcftools", "--version", stdout = TRUE)[1]))
