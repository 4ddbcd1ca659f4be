//! Tests of the real binary. They share one program, because each would be slow to link.

mod checks;
mod docs;
mod expression;
mod genotype_files;
mod genotypes;
mod identity;
mod matrix_files;
mod mixed;
mod models;
mod outside;
mod reference;
mod results;
mod scan_tables;
mod scratch;
mod simulated;
mod tools;
