# The demo's data, from Bioconductor's ALL and from the 1000 Genomes genotypes in peddy.
arguments <- commandArgs(TRUE)
out <- function(name) file.path(arguments[1], name)
peddy <- function(name) file.path(arguments[2], name)
write <- function(x, name, header = TRUE) write.table(x, out(name), sep = "\t", quote = FALSE, row.names = FALSE, col.names = header)

suppressMessages(library(ALL))
data(ALL)
patients <- data.frame(sample = sampleNames(ALL), lineage = substr(ALL$BT, 1, 1), fusion = sub("NEG", "none", ALL$mol.biol), sex = ALL$sex, age = ALL$age)
level <- function(probe) round(2^exprs(ALL)[probe, ], 2)
bcr_abl <- ifelse(patients$fusion == "BCR/ABL", "yes", "no")
write(cbind(patients, bcr_abl, KPNA2 = level("40407_at"), ABL1 = level("1636_g_at")), "genes.tsv")
common <- patients$fusion %in% c("none", "BCR/ABL", "ALL1/AF4", "E2A/PBX1")
write(patients[common, ], "patients.tsv")
probes <- sort(unique(c(seq(1, nrow(ALL), by = 5), which(featureNames(ALL) %in% c("40407_at", "1636_g_at", "39730_at", "1635_at")))))
write(data.frame(probe = featureNames(ALL)[probes], round(exprs(ALL)[probes, common], 2), check.names = FALSE), "leukaemia.tsv")

sites <- read.table(peddy("GRCH37.sites"), sep = ":", col.names = c("chromosome", "position", "ref", "alt"), colClasses = "character")
packed <- gzfile(peddy("GRCH37.sites.bin.gz"), "rb")
genotypes <- matrix(as.integer(readBin(packed, "raw", 2504 * nrow(sites))), nrow = 2504)
close(packed)
source_line <- grep('^_str *=', readLines(peddy("pca.py")), value = TRUE)
ancestry <- c("AFR", "AMR", "EAS", "EUR", "SAS")[1 + as.integer(regmatches(source_line, gregexpr("[0-9]", source_line))[[1]])]
stopifnot(length(ancestry) == 2504)

variants <- which(sites$chromosome %in% 1:22)
variants <- variants[seq(1, length(variants), by = 2)]
variants <- variants[order(as.integer(sites$chromosome[variants]), as.integer(sites$position[variants]))]
dosages <- genotypes[, variants]
ids <- sprintf("P%04d", 1:2504)
write_bed <- function(people, stem) {
  codes <- matrix(0L, 4 * ceiling(length(people) / 4), length(variants))
  codes[seq_along(people), ] <- c(3L, 2L, 0L)[dosages[people, ] + 1]
  writeBin(as.raw(c(0x6c, 0x1b, 1, colSums(matrix(codes, 4) * c(1, 4, 16, 64)))), out(paste0(stem, ".bed")))
  with(sites[variants, ], write(data.frame(chromosome, paste0(chromosome, ":", position), 0, position, alt, ref), paste0(stem, ".bim"), FALSE))
  write(data.frame(0, ids[people], 0, 0, 0, -9), paste0(stem, ".fam"), FALSE)
}
cohort <- seq(1, 2504, by = 4)
visitors <- seq(3, 2504, by = 40)
write_bed(cohort, "cohort")
write_bed(visitors, "visitors")

set.seed(1)
frequency <- colMeans(dosages) / 2
common <- which(frequency > 0.3 & frequency < 0.6)
causal <- common[round(length(common) * c(0.1, 0.45, 0.8))]
age <- sample(20:70, 2504, TRUE)
height <- 168 + c(AFR = 2, AMR = -2, EAS = -4, EUR = 3, SAS = -1)[ancestry] - 0.05 * age + dosages[, causal] %*% c(3, -2.6, 2.4) + rnorm(2504, sd = 5)
write(data.frame(IID = ids, ancestry, age, height = round(c(height), 1))[sort(c(cohort, visitors)), ], "people.tsv")
