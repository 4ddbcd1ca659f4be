# What `eigene lm FILE "y ~ ."` does. A small file is read without loading data.table, which would cost more.
path <- commandArgs(TRUE)[1]
threads <- as.integer(Sys.getenv("OMP_NUM_THREADS"))
data <- if (file.size(path) < 1e5) read.csv(path) else data.table::fread(path, stringsAsFactors = TRUE, nThread = threads)
write.csv(coef(summary(lm(y ~ ., data))), "peer.csv")
