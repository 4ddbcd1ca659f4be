//! The one-file report, and its figures as files. Each submodule words and draws one analysis.

mod checks;
pub mod de;
mod figures;
pub mod gwas;
pub mod lm;
pub mod mixed;
pub mod pca;
pub mod project;
pub mod qc;
mod references;
pub mod simulate;
pub mod ttest;

use askama::Template;
use eigene_io::OutputDir;
use eigene_io::output::{ResultTable, p_value_text, significant};
use eigene_model::names::free_file_name;
use eigene_model::{Alpha, Comparison, Estimate};
use rayon::prelude::*;

use crate::analysis::{Account, Kind};
use crate::display;
use crate::plot::{Chart, to_png};

/// Rows of a table that the report shows.
const MOST_ROWS: usize = 200;

/// What a run found, in words, figures and tables.
pub struct Report<'a> {
    title: String,
    /// The results in plain words.
    pub findings: Vec<String>,
    figures: Vec<Figure<'a>>,
    tables: Vec<Table>,
    methods: String,
}

struct Figure<'a> {
    name: String,
    caption: String,
    is_wide: bool,
    chart: Chart<'a>,
}

struct Table {
    title: String,
    header: Vec<String>,
    numeric: Vec<bool>,
    rows: Vec<Vec<String>>,
    total: usize,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report<'a>,
    figures: Vec<(&'a Figure<'a>, String)>,
    warnings: Vec<String>,
    set_aside: Vec<String>,
    choices: Vec<String>,
    references: Vec<&'static str>,
    command: &'a str,
}

impl<'a> Report<'a> {
    fn new(title: String, findings: Vec<String>, methods: Vec<String>) -> Self {
        let methods = format!("{} The analysis was run with eigene {}.", methods.join(" "), env!("CARGO_PKG_VERSION"));
        Self { title, findings, figures: Vec::new(), tables: Vec::new(), methods }
    }

    /// Adds a figure. Its file is named after `name`, made safe and unique.
    fn figure(&mut self, name: &str, caption: impl Into<String>, chart: Chart<'a>) {
        let name = free_file_name(name, |name| self.figures.iter().all(|other| other.name.to_lowercase() != name));
        self.figures.push(Figure { name, caption: caption.into(), is_wide: chart.is_wide(), chart });
    }

    fn table(&mut self, title: impl Into<String>, table: &ResultTable) {
        let (rows, numeric) = display::cells(table, MOST_ROWS);
        self.tables.push(Table {
            title: title.into(),
            header: table.names().to_vec(),
            numeric,
            rows,
            total: table.rows(),
        });
    }

    /// Writes `report.html` and `plots/`.
    pub fn save(&self, out: &OutputDir, account: &Account, command: &str, png: bool) -> Result<(), eigene_io::Error> {
        let draw = |figure: &'_ Figure| {
            let svg = figure.chart.to_svg(&figure.caption);
            out.write_bytes(&format!("plots/{}.svg", figure.name), &svg)?;
            if png {
                out.write(&format!("plots/{}.png", figure.name), |file| {
                    std::io::Write::write_all(file, &to_png(&svg)?)
                })?;
            }
            Ok(svg)
        };
        let drawn: Vec<String> = self.figures.par_iter().map(draw).collect::<Result<_, eigene_io::Error>>()?;
        let [warnings, set_aside, choices] =
            [Kind::Warning, Kind::SetAside, Kind::Choice].map(|kind| account.texts(kind).collect());
        let page = Page {
            report: self,
            figures: self.figures.iter().zip(drawn).collect(),
            warnings,
            set_aside,
            choices,
            references: references::cited_in(&self.methods),
            command,
        };
        out.write("report.html", |file| page.write_into(file))
    }
}

/// One estimate as a sentence: "grade 3 is 2.43 times grade 1, 95% interval 1.93 to 3.05 (p = 5.4e-08)."
pub fn sentence(label: &str, comparison: Option<&Comparison>, estimate: &Estimate, alpha: Alpha) -> String {
    let short = |value: f64| significant(value, 3);
    let (claim, [low, high]) = match (comparison, estimate.fold_change) {
        (Some(Comparison { other, reference, .. }), Some(ratio)) => {
            (format!("{other} is {} times {reference}", short(ratio.estimate)), [ratio.low, ratio.high])
        }
        (Some(Comparison { other, reference, .. }), None) => (
            format!("{other} minus {reference} is {}", short(estimate.estimate)),
            [estimate.conf_low, estimate.conf_high],
        ),
        (None, _) => (format!("{label} is {}", short(estimate.estimate)), [estimate.conf_low, estimate.conf_high]),
    };
    let within = comparison
        .and_then(|comparison| comparison.within.as_ref())
        .map(|within| format!("At {within}, "))
        .unwrap_or_default();
    format!(
        "{within}{claim}, {} interval {} to {} (p = {}).",
        display::level(alpha),
        short(low),
        short(high),
        p_value_text(estimate.p_value, 2)
    )
}
