//! Tests of the real binary. They share one program, because each would be slow to link.

mod docs;
mod expression;
mod genotypes;
mod models;
mod outside;
mod reference;
mod results;
mod scratch;
mod tools;
