# What `eigene de STEM.tsv "~ batch + group"` does, with data.table, edgeR and limma.
suppressMessages({ library(data.table); library(limma) })
stem <- commandArgs(TRUE)[1]
kind <- commandArgs(TRUE)[2]
setDTthreads(as.integer(Sys.getenv("OMP_NUM_THREADS")))
y <- as.matrix(fread(paste0(stem, ".tsv")), rownames = 1)
sheet <- fread(paste0(stem, ".sheet"))
design <- model.matrix(~ batch + group, sheet)
if (kind == "counts") {
  y <- edgeR::calcNormFactors(edgeR::DGEList(y[edgeR::filterByExpr(y, design), ]))
  y <- voom(y, design, span = 0.3 + 0.7 * (50 / nrow(y))^(1 / 3))
}
fit <- if (kind == "block") lmFit(y, design, block = sheet$donor, correlation = duplicateCorrelation(y, design, block = sheet$donor)$consensus) else lmFit(y, design)
fwrite(topTable(eBayes(fit), "groupb", Inf), "peer.csv", row.names = TRUE)
