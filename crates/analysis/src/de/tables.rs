//! The tests of every gene as tables.

use eigene_io::OutputDir;
use eigene_io::output::{Format, ResultTable};
use eigene_model::genes::Untested;

use super::Outcome;
use crate::error::Error;

fn note(untested: Option<Untested>) -> String {
    untested.map_or_else(|| "NA".into(), |reason| reason.to_string())
}

impl Outcome {
    /// The ID and annotations of the genes `gene_in(row)`.
    fn gene_table<'a>(&'a self, gene_in: impl Fn(usize) -> usize + Copy + Send + Sync + 'a) -> ResultTable<'a> {
        let table = ResultTable::new(self.prepared.genes.len()).with("ID", move |row| self.gene(gene_in(row)));
        self.matrix
            .annotations
            .iter()
            .fold(table, |table, own| table.with(&own.name, move |row| &own.cells[self.prepared.genes[gene_in(row)]]))
    }

    /// One contrast's genes, ranked, under limma's names.
    pub fn contrast_table(&self, contrast: usize) -> ResultTable<'_> {
        let table = &self.tests.contrasts[contrast];
        let gene = |row: usize| table.ranking[row];
        let test = |row: usize| &table.tests[table.ranking[row]];
        self.gene_table(gene)
            .with("logFC", move |row| test(row).estimate)
            .with("CI.L", move |row| test(row).conf_low)
            .with("CI.R", move |row| test(row).conf_high)
            .with("AveExpr", move |row| self.fits.means[gene(row)])
            .with("t", move |row| test(row).statistic)
            .with("P.Value", move |row| test(row).p_value)
            .with("adj.P.Val", move |row| test(row).adjusted)
            .with("B", move |row| test(row).log_odds)
            .with("SE", move |row| test(row).std_error)
            .with("df", move |row| test(row).df)
            .with("n", move |row| self.fits.observed[gene(row)])
            .with("note", move |row| note(test(row).untested))
    }

    /// One term's genes, ranked by their F tests.
    pub fn term_table(&self, term: usize) -> ResultTable<'_> {
        let table = &self.tests.joint[term];
        let gene = |row: usize| table.ranking[row];
        let test = |row: usize| &table.tests[table.ranking[row]];
        self.gene_table(gene)
            .with("AveExpr", move |row| self.fits.means[gene(row)])
            .with("F", move |row| test(row).test.statistic)
            .with("P.Value", move |row| test(row).test.p_value)
            .with("adj.P.Val", move |row| test(row).adjusted)
            .with("df1", move |row| test(row).test.df)
            .with("df2", move |row| test(row).test.df_residual)
            .with("n", move |row| self.fits.observed[gene(row)])
            .with("note", move |row| note(test(row).untested))
    }

    /// Writes a table for each contrast and term, and if asked the normalised matrix. Returns the
    /// stems of the contrasts' and then the terms' files.
    pub fn save(&self, out: &OutputDir, format: Format, normalized: bool) -> Result<Vec<String>, Error> {
        let mut tables = Vec::new();
        for (place, contrast) in self.hypotheses.contrasts.iter().enumerate() {
            tables.push((contrast.name.clone(), self.contrast_table(place)));
        }
        for (place, term) in self.terms.iter().enumerate() {
            tables.push((format!("{}.F", term.replace(':', ".")), self.term_table(place)));
        }
        if normalized {
            let table = self.gene_table(|row| row).with_matrix(&self.matrix.samples, self.prepared.values.view());
            tables.push(("normalized".into(), table));
        }
        let mut stems = Vec::new();
        for (name, table) in tables {
            let stem = out.stem_for(&name);
            table.save(out, &stem, format)?;
            stems.push(stem);
        }
        Ok(stems)
    }
}
