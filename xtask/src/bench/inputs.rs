//! Seeded inputs for the benchmarks. Each is generated once, and kept.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use super::heritable;

const MICE: &str = "/usr/share/doc/gemma/example/mouse_hs1940";
const POPULATIONS: usize = 12;
/// Variants in a block of LD, and the base pairs from one variant to the next.
const LINKED: usize = 8;
const SPACING: usize = 5000;

#[derive(Clone, Copy)]
pub enum Input {
    /// `NAME.bed`, with ten PCs of structure, and `NAME.tsv` with covariates c1… and traits y1… and `ill`.
    Cohort(Cohort),
    /// The same, with more sheets whose traits have this share of the variants as causes.
    Heritable(Cohort, f64),
    /// `mice.bed`, from the examples of GEMMA that Debian has as `gemma-doc`.
    Mice,
    /// A cohort, exported by PLINK 2 with these arguments.
    Exported(Cohort, &'static str),
    /// `NAME.pgen` of dosages from PLINK 2's generator, exported with these arguments if any.
    Dosages(Cohort, Option<&'static str>),
    /// `NAME.tsv`, `NAME.sheet` and `NAME.design`.
    Matrix { name: &'static str, genes: usize, samples: usize, counts: bool, missing: f64 },
    /// `NAME.csv`, with five numbers and factors of these many levels.
    Table { name: &'static str, rows: usize, levels: [usize; 3] },
}

#[derive(Clone, Copy)]
pub struct Cohort {
    pub name: &'static str,
    pub samples: usize,
    pub variants: usize,
    pub missing: f64,
    /// Whether most variants have a frequency under 1%.
    pub rare: bool,
    /// The number of traits. With many, each lacks its own twentieth of the samples.
    pub traits: usize,
    /// The share of the samples that are ill.
    pub cases: f64,
    /// The least F_ST of its populations.
    pub drift: f64,
}

pub fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// Writes a header and then `line(i)` for each of `count` lines, made in parallel.
fn write_lines(
    path: PathBuf,
    header: &[u8],
    count: usize,
    line: impl Fn(usize, &mut Random) -> Vec<u8> + Sync,
) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(header)?;
    for first in (0..count).step_by(512) {
        let lines: Vec<Vec<u8>> = (first..count.min(first + 512))
            .into_par_iter()
            .map(|i| line(i, &mut Random::seed_from_u64(((header.len() as u64) << 32) + i as u64)))
            .collect();
        lines.iter().try_for_each(|line| file.write_all(line))?;
    }
    Ok(file.flush()?)
}

fn joined(separator: &str, cells: impl IntoIterator<Item = String>) -> Vec<u8> {
    (cells.into_iter().collect::<Vec<_>>().join(separator) + "\n").into()
}

impl Input {
    pub fn needs_plink(self) -> bool {
        matches!(self, Self::Exported(..) | Self::Dosages(..))
    }

    /// Makes the files in `work` with about 1/`shrink` of the values, unless they are there.
    pub fn generate(self, work: &Path, shrink: usize, plink: Option<&PathBuf>) -> Result<()> {
        let smaller = |size: usize| (size / shrink.isqrt()).max(size.min(1000));
        let once = |mark: String, make: &dyn Fn() -> Result<()>| {
            let mark = work.join(mark.replace(' ', "_") + ".done");
            if mark.exists() { Ok(()) } else { make().and_then(|()| Ok(fs::write(mark, "")?)) }
        };
        let run_plink = |line: String| {
            plink.map_or(Ok(()), |plink| {
                once(line.clone(), &|| {
                    crate::run(Command::new(plink).args(line.split(' ')).arg("--silent").current_dir(work))
                })
            })
        };
        match self {
            Self::Mice => once("mice".into(), &|| unpack_mice(work)),
            Self::Cohort(cohort)
            | Self::Heritable(cohort, _)
            | Self::Exported(cohort, _)
            | Self::Dosages(cohort, _) => {
                let cohort @ Cohort { name, samples, variants, missing, .. } =
                    Cohort { samples: smaller(cohort.samples), variants: smaller(cohort.variants), ..cohort };
                once(format!("{name} sheet"), &|| cohort.write_sheet(work))?;
                if let Self::Dosages(_, export) = self {
                    run_plink(format!(
                        "--dummy {samples} {variants} {missing} acgt dosage-freq=0.6 --seed 1 --make-pgen --out {name}"
                    ))?;
                    return export
                        .map_or(Ok(()), |export| run_plink(format!("--pfile {name} --export {export} --out {name}")));
                }
                once(name.into(), &|| cohort.write_genotypes(work))?;
                if let Self::Heritable(_, share) = self {
                    once(heritable::stem(cohort, share), &|| heritable::write_sheets(cohort, share, work))
                } else if let Self::Exported(_, export) = self {
                    run_plink(format!("--bfile {name} --export {export} --out {name}"))
                } else {
                    Ok(())
                }
            }
            Self::Matrix { name, genes, samples, counts, missing } => once(name.into(), &|| {
                write_matrix(&work.join(name), (genes / shrink).max(2000), samples, counts, missing)
            }),
            Self::Table { name, rows, levels } => {
                once(name.into(), &|| write_table(&work.join(name), (rows / shrink).max(rows.min(2000)), levels))
            }
        }
    }
}

impl Cohort {
    fn write_sheet(self, work: &Path) -> Result<()> {
        let names = (1..=40).map(|i| format!("c{i}")).chain((1..=self.traits).map(|i| format!("y{i}")));
        write_lines(
            work.join(format!("{}.tsv", self.name)),
            &joined("\t", ["IID".into(), "ill".into()].into_iter().chain(names)),
            self.samples,
            |i, random| {
                let ill = (1 + u8::from(random.random_bool(self.cases))).to_string();
                let values = (0..40 + self.traits).map(|column| {
                    if column >= 40 && self.traits > 20 && random.random_bool(0.05) {
                        "NA".into()
                    } else {
                        format!("{:.4}", normal(random))
                    }
                });
                joined("\t", [format!("per{i}"), ill].into_iter().chain(values))
            },
        )?;
        write_lines(work.join(format!("{}.half", self.name)), b"", self.samples, |i, random| {
            if random.random() { format!("per{i}\n").into() } else { Vec::new() }
        })
    }

    fn write_genotypes(self, work: &Path) -> Result<()> {
        let path = |ending: &str| work.join(format!("{}.{ending}", self.name));
        write_lines(path("fam"), b"", self.samples, |i, _| format!("0 per{i} 0 0 {} -9\n", 1 + i % 2).into())?;
        let on_each = self.variants.div_ceil(22);
        write_lines(path("bim"), b"", self.variants, |i, _| {
            format!("{}\trs{i}\t0\t{}\tG\tA\n", 1 + i / on_each, (1 + i % on_each) * SPACING).into()
        })?;
        write_lines(path("bed"), &[0x6c, 0x1b, 1], self.variants.div_ceil(LINKED), |block, random| {
            self.block(LINKED.min(self.variants - block * LINKED), random)
        })
    }

    /// Each haplotype has a hidden number, which most keep from one variant of a block to the next.
    fn block(self, variants: usize, random: &mut Random) -> Vec<u8> {
        let mut draw = |count: usize| {
            let mut numbers = vec![0u16; count];
            random.fill(&mut numbers[..]);
            numbers
        };
        let mut hidden = draw(2 * self.samples);
        let draws: Vec<[Vec<u16>; 2]> = (0..variants).map(|_| [draw(2 * self.samples), draw(self.samples)]).collect();
        let common: f64 =
            if self.rare { 10f64.powf(random.random_range(-3.5..-1.0)) } else { random.random_range(0.05..0.95) };
        let drift: Vec<f64> = (0..POPULATIONS)
            .map(|population| {
                normal(random) * (self.drift * 1.2f64.powi(population as i32) * common * (1.0 - common)).sqrt()
            })
            .collect();
        let mut bytes = Vec::new();
        for [fresh, lost] in draws {
            hidden
                .iter_mut()
                .zip(fresh)
                .for_each(|(hidden, fresh)| *hidden = if fresh % 4 == 0 { fresh } else { *hidden });
            let (mut codes, each) = (vec![0u8; self.samples.next_multiple_of(4)], self.samples.div_ceil(POPULATIONS));
            for (population, codes) in codes[..self.samples].chunks_mut(each).enumerate() {
                let (edge, missing) =
                    (((common + drift[population]) * 65536.0) as u16, (self.missing * 65536.0) as u16);
                for ((code, pair), &lost) in codes
                    .iter_mut()
                    .zip(hidden[2 * population * each..].as_chunks::<2>().0)
                    .zip(&lost[population * each..])
                {
                    let copies = u8::from(pair[0] < edge) + u8::from(pair[1] < edge);
                    *code = if lost < missing { 1 } else { 3 - copies - copies / 2 };
                }
            }
            bytes.extend(codes.as_chunks::<4>().0.iter().map(|[a, b, c, d]| a | b << 2 | c << 4 | d << 6));
        }
        bytes
    }
}

fn unpack_mice(work: &Path) -> Result<()> {
    for ending in ["bed", "bim", "fam"] {
        let packed = File::open(format!("{MICE}.{ending}.gz")).context("the mice need the package gemma-doc")?;
        std::io::copy(
            &mut flate2::read::GzDecoder::new(packed),
            &mut File::create(work.join(format!("mice.{ending}")))?,
        )?;
    }
    Ok(())
}

fn write_matrix(stem: &Path, genes: usize, samples: usize, counts: bool, missing: f64) -> Result<()> {
    let (treated, batch) = (|sample: usize| sample % 2, |sample: usize| sample / 2 % 3);
    write_lines(stem.with_extension("sheet"), b"sample\tgroup\tbatch\tdonor\n", samples, |i, _| {
        format!("s{i}\t{}\tb{}\td{}\n", ["a", "b"][treated(i)], batch(i), i / 4).into()
    })?;
    write_lines(stem.with_extension("design"), b"sample\tone\tb1\tb2\tgroupb\n", samples, |i, _| {
        format!("s{i}\t1\t{}\t{}\t{}\n", u8::from(batch(i) == 1), u8::from(batch(i) == 2), treated(i)).into()
    })?;
    write_lines(
        stem.with_extension("tsv"),
        &joined("\t", ["gene".into()].into_iter().chain((0..samples).map(|i| format!("s{i}")))),
        genes,
        |gene, random| {
            let (level, spread) = (7.0 + 2.0 * normal(random), 0.4 * (0.3 * normal(random)).exp());
            let (effect, shifts) =
                (if gene % 10 == 0 { normal(random) } else { 0.0 }, [(); 3].map(|()| 0.2 * normal(random)));
            let cell = |i: usize| match level + effect * treated(i) as f64 + shifts[batch(i)] + spread * normal(random)
            {
                _ if random.random_bool(missing) => "NA".into(),
                log if counts => Poisson::new(log.exp2()).map_or(0.0, |poisson| random.sample(poisson)).to_string(),
                log => format!("{log:.4}"),
            };
            joined("\t", [format!("g{gene}")].into_iter().chain((0..samples).map(cell)))
        },
    )
}

fn write_table(stem: &Path, rows: usize, levels: [usize; 3]) -> Result<()> {
    write_lines(stem.with_extension("csv"), b"y,x1,x2,x3,x4,x5,f,g,h\n", rows, |row, random| {
        let (x, labels) = (
            [(); 5].map(|()| normal(random)),
            [0, 1, 2].map(|i| if row < 24 { row / (i + 1) % levels[i] } else { random.random_range(0..levels[i]) }),
        );
        let y = x[0] - 0.5 * x[1] + 0.1 * labels[0] as f64 + normal(random);
        joined(
            ",",
            [y].into_iter()
                .chain(x)
                .map(|value| format!("{value:.5}"))
                .chain(labels.map(|label| format!("L{label:03}"))),
        )
    })
}
