# limma and edgeR on microarrays from Bioconductor's ALL, and on simulated counts.
source("cases.R")
suppressMessages({ library(edgeR); library(ALL) })
data(ALL)
set.seed(1)

chosen <- c(which(ALL$mol.biol == "BCR/ABL")[1:5], which(ALL$mol.biol == "NEG")[1:7], which(ALL$mol.biol == "ALL1/AF4")[1:4])
sheet <- data.frame(sample = sampleNames(ALL)[chosen], mol = as.character(ALL$mol.biol[chosen]), sex = ALL$sex[chosen], age = ALL$age[chosen], donor = paste0("d", c(1:6, 1:6, 1:4)))
logs <- round(exprs(ALL)[seq(1, 12600, by = 21), chosen], 3)
holes <- replace(logs, runif(length(logs)) < 0.15, NA)
holes[1:10, sheet$mol == "ALL1/AF4"] <- NA
means <- outer(exp(rnorm(800, 4, 2.2)), runif(16, 0.5, 2)) * exp(outer(rnorm(800) * (runif(800) < 0.2), sheet$mol == "NEG") + matrix(rnorm(800 * 6, sd = 0.2), 800)[, factor(sheet$donor)])
counts <- matrix(rnbinom(length(means), mu = means, size = 1 / (0.06 * 6 / rchisq(800, 6))), 800, dimnames = list(paste0("g", 1:800), sheet$sample))
even <- matrix(round(c(replicate(200, scale(rnorm(16)))), 3), 200, byrow = TRUE, dimnames = list(paste0("g", 1:200), sheet$sample))
write_tsv(sheet[16:1, ], "sheet.tsv")
for (name in c("logs", "holes", "counts", "even")) write_tsv(data.frame(gene = rownames(get(name)), get(name), check.names = FALSE), paste0(name, ".tsv"))
write_tsv(data.frame(gene = rownames(holes), replace(2^holes, is.na(holes), 0), check.names = FALSE), "intensities.tsv")

# The contrast is made a coefficient, which is exact where contrasts.fit is not.
sheet$mol <- relevel(factor(sheet$mol), "NEG")
design <- model.matrix(~ mol + sex + age, sheet)
command <- function(name, ...) c("de", paste0(name, ".tsv"), "~ mol + sex + age", "--samples", "sheet.tsv", ...)
top <- function(table) {
  table <- cbind(ID = rownames(table), table)
  table[seq(1, nrow(table), by = 9), ]
}
contrast <- function(name, flags, fit, tolerance = 1e-6, ...) {
  table <- topTable(fit, "molBCR/ABL", Inf, sort.by = "none", confint = TRUE, ...)
  add_case(command(name, "--contrast", "x = mol[BCR/ABL] - mol[NEG]", flags), tables = list(x.tsv = top(table)), tolerance = tolerance)
}
for (name in c("logs", "holes")) {
  fit <- lmFit(get(name), design)
  contrast(name, NULL, eBayes(fit))
  contrast(name, "--trend", eBayes(fit, trend = TRUE))
  contrast(name, "--robust", eBayes(fit, robust = TRUE), 1e-5)
  contrast(name, c("--robust", "--trend"), eBayes(fit, robust = TRUE, trend = TRUE), 1e-5)
  # treat stops at a coefficient that some gene cannot estimate, so those of the other groups are filled in.
  fit$coefficients[is.na(fit$coefficients)] <- 0
  fit$stdev.unscaled[is.na(fit$stdev.unscaled)] <- 1
  contrast(name, c("--lfc", "0.3"), treat(fit, lfc = 0.3))
  contrast(name, c("--normalize", "quantile"), eBayes(lmFit(normalizeQuantiles(get(name)), design)))
}
donors <- round(holes + matrix(rnorm(600 * 6), 600)[, factor(sheet$donor)] * apply(logs, 1, sd), 3)
write_tsv(data.frame(gene = rownames(donors), donors, check.names = FALSE), "donors.tsv")
# limma's iterations stop short of the restricted likelihood's maximum for some genes, so it is found here.
most_likely <- function(y) {
  seen <- !is.na(y); x <- qr(design[seen, ]); x <- qr.Q(x)[, 1:x$rank]; same <- outer(sheet$donor[seen], sheet$donor[seen], "==")
  if (sum(seen) <= ncol(x) + 2) return(NA)
  deviance <- function(rho) {
    root <- chol(diag(1 - rho, sum(seen)) + rho * same)
    fit <- lm.fit(backsolve(root, x, transpose = TRUE), backsolve(root, y[seen], transpose = TRUE))
    2 * sum(log(abs(c(diag(root), diag(qr.R(fit$qr)))))) + fit$df.residual * log(sum(fit$residuals^2))
  }
  grid <- seq(-0.49, 0.99, length.out = 30)
  best <- which.min(sapply(grid, deviance))
  optimize(deviance, grid[c(max(best - 1, 1), min(best + 1, 30))], tol = 1e-8)$minimum
}
consensus <- tanh(mean(atanh(apply(donors, 1, most_likely)), trim = 0.15, na.rm = TRUE))
stopifnot(abs(consensus - duplicateCorrelation(donors, design, block = sheet$donor)$consensus) < 0.005)
contrast("donors", c("--block", "donor"), eBayes(lmFit(donors, design, block = sheet$donor, correlation = consensus)), 1e-2)
fit <- lmFit(logs, design)
for (method in c("holm", "bonferroni", "BY")) contrast("logs", c("--adjust", method), eBayes(fit), adjust.method = method)
contrast("intensities", c("--values", "intensities"), eBayes(lmFit(holes, design)))
shares <- round(plogis(logs[1:200, ] - 7), 4)
shares[1:2, 1] <- c(0, 1)
write_tsv(data.frame(gene = rownames(shares), shares, check.names = FALSE), "proportions.tsv")
inside <- pmin(pmax(shares, 1e-4), 1 - 1e-4)
contrast("proportions", c("--values", "proportions"), eBayes(lmFit(log2(inside / (1 - inside)), design)))
contrast("logs", c("--normalize", "median"), eBayes(lmFit(sweep(logs, 2, apply(logs, 2, median) - mean(apply(logs, 2, median))), design)))
stopifnot(is.infinite(eBayes(lmFit(even, design))$df.prior))
contrast("even", NULL, eBayes(lmFit(even, design)))
ordinary <- (fit$coefficients / fit$stdev.unscaled / fit$sigma)[, "molBCR/ABL"]
add_case(command("logs", "--contrast", "x = mol[BCR/ABL] - mol[NEG]", "--unmoderated"), tables = list(x.tsv = top(data.frame(t = ordinary, P.Value = 2 * pt(-abs(ordinary), fit$df.residual)))), tolerance = 1e-8)
add_case(command("logs", "--term", "mol"), tables = list(mol.F.tsv = top(topTable(eBayes(fit), 2:3, Inf, sort.by = "none")[c("F", "P.Value", "adj.P.Val")])), tolerance = 1e-6)

y <- calcNormFactors(DGEList(counts)[filterByExpr(counts, design), , keep.lib.sizes = FALSE])
weigh <- function(...) voom(y, design, span = 0.3 + 0.7 * (50 / nrow(y))^(1 / 3), ...)
contrast("counts", NULL, eBayes(lmFit(weigh(), design)))
contrast("counts", "--robust", eBayes(lmFit(weigh(), design), robust = TRUE), 1e-5)
contrast("counts", c("--lfc", "0.5"), treat(lmFit(weigh(), design), lfc = 0.5))
again <- weigh(block = sheet$donor, correlation = duplicateCorrelation(weigh(), design, block = sheet$donor)$consensus)
contrast("counts", c("--block", "donor"), eBayes(lmFit(again, design, block = sheet$donor, correlation = duplicateCorrelation(again, design, block = sheet$donor)$consensus)), 1e-2)
add_case(command("counts", "--write-normalized"), tables = list(normalized.tsv = top(as.data.frame(weigh()$E))))

pcs <- prcomp(t(logs), scale. = TRUE)
turned <- sweep(pcs$x[, 1:10], 2, apply(pcs$x[, 1:10], 2, function(score) sign(score[which.max(abs(score))])), "*")
eigenvalues <- data.frame(pc = 1:10, singular_value = pcs$sdev[1:10] * sqrt(15), variance_explained = (pcs$sdev^2 / sum(pcs$sdev^2))[1:10])
add_case(c("pca", "logs.tsv"), tables = list(scores.tsv = data.frame(sample = rownames(turned), turned), eigenvalues.tsv = eigenvalues), tolerance = 1e-8)
write_cases(c("limma", "edgeR", "statmod", "ALL"))
