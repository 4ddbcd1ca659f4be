# Shared by the scripts that write reference answers. A case is a command line with what it should give.
suppressMessages(library(jsonlite))
options(digits = 17, warn = -1)
folder <- commandArgs(TRUE)[1]
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
cases <- list()

write_tsv <- function(x, name) {
  x[] <- lapply(x, function(column) if (is.double(column)) ifelse(is.na(column), "NA", sprintf("%.15g", column)) else column)
  write.table(x, file.path(folder, name), sep = "\t", quote = FALSE, row.names = FALSE)
}
read_tsv <- function(name, ...) read.delim(file.path(folder, name), check.names = FALSE, stringsAsFactors = TRUE, ...)

# `json` is part of what --json prints. Each of `tables` is part of a file in --out, its rows found by its first column.
add_case <- function(arguments, json = NULL, tables = NULL, tolerance = 1e-9) {
  case <- list(arguments = I(arguments), tolerance = tolerance, json = json, tables = lapply(tables, function(table) lapply(table, I)))
  cases[[length(cases) + 1]] <<- Filter(length, case)
}

write_cases <- function(packages, others = character()) {
  digits <- function(case) I(min(15, 4 - floor(log10(case$tolerance))))
  lines <- vapply(cases, function(case) toJSON(case, auto_unbox = TRUE, digits = digits(case), na = "null", null = "null"), "")
  writeLines(lines, file.path(folder, "cases.jsonl"))
  versions <- vapply(packages, function(name) paste(name, packageVersion(name)), "")
  writeLines(c(paste("R", getRversion()), versions, others), file.path(folder, "versions.txt"))
}
