//! The linear or logistic model at every variant.
//!
//! Each test uses exactly the samples that have the trait, the covariates and a call at that
//! variant. Nothing is imputed, and no trait's results depend on the other traits.
//!
//! ```
//! use eigene_model::linalg::genotype::{Call, InMemory};
//! use eigene_model::Mat;
//! use eigene_model::scan::{Ploidy, Scan, Trait};
//!
//! let genotypes = InMemory::from_fn(2, 90, |variant, sample| Call::from_code((sample / (1 + 4 * variant) % 3) as u8));
//! let height = (0..90).map(|sample| 170.0 + 2.0 * (sample % 3) as f64 + (sample as f64).sin()).collect();
//! let scan = Scan::new(Mat::ones(90, 1), vec![Trait::quantitative("height", height)], &[Ploidy::Diploid; 2], None)?;
//! let results = scan.collect(&genotypes, Default::default())?;
//! assert!((results[0][0].beta - 2.0).abs() < 0.05);
//! # Ok::<(), eigene_model::Error>(())
//! ```

mod association;
mod group;
mod linear;
mod logistic;
mod null;
mod saddlepoint;
mod summary;
mod traits;

use std::collections::HashMap;
use std::ops::Range;

pub use association::{Association, Note};
use eigene_linalg::genotype::{BLOCK, GenotypeBlock, GenotypeSource};
use eigene_linalg::{Mat, Pool, Resources};
use group::Group;
use rayon::prelude::*;
pub use summary::{GENOME_WIDE, Hit, Summary};
pub use traits::{MinusNine, Trait, TraitKind, TraitOptions};

use crate::error::{Error, refuse};

/// Dosages are four bytes each, so they are read in smaller batches than calls.
const DOSAGE_BATCH: usize = 16;

/// More memory than this for one pass saves only a reading of the genotypes, which costs little beside it.
const ROUND_BYTES: usize = 256 << 20;

/// How a variant is inherited.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ploidy {
    /// Two copies in everyone.
    Diploid,
    /// Males are coded 0 or 2, and sex is a covariate. Where sex is known of some, the others are left out.
    X,
    /// Coded 0 or 1, in males only.
    Y,
    /// Coded 0 or 1 in everyone, as mitochondria are.
    Haploid,
}

/// The traits and covariates of a scan, as `plink2 --glm` would fit them.
#[derive(Debug, Clone)]
pub struct Scan<'a> {
    covariates: Mat<f64>,
    traits: Vec<Trait>,
    ploidies: &'a [Ploidy],
    is_male: Option<Vec<Option<bool>>>,
    least_quality: f64,
}

/// The results of one trait for a run of variants.
#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// The trait's place in the scan.
    pub trait_index: usize,
    /// The first variant.
    pub first: usize,
    /// A result for each variant from there on.
    pub results: &'a [Association],
}

impl<'a> Scan<'a> {
    /// `covariates` is samples × columns with the intercept among them, and NaN in the row of a sample
    /// to leave out. Columns that repeat others are ignored. `ploidies` has an entry for each variant.
    pub fn new(
        covariates: Mat<f64>,
        traits: Vec<Trait>,
        ploidies: &'a [Ploidy],
        is_male: Option<Vec<Option<bool>>>,
    ) -> Result<Self, Error> {
        let samples = covariates.nrows();
        if traits.iter().any(|own| own.values.len() != samples)
            || is_male.as_ref().is_some_and(|sexes| sexes.len() != samples)
        {
            refuse!("the covariates, the traits and the sexes must cover the same samples");
        }
        let is_male = is_male.filter(|sexes| sexes.iter().any(Option::is_some));
        let mut scan = Self { covariates, traits, ploidies, is_male, least_quality: 0.3 };
        let incomplete: Vec<usize> = (0..samples).filter(|&i| !scan.covariates.row(i).is_all_finite()).collect();
        scan.traits.iter_mut().for_each(|own| incomplete.iter().for_each(|&i| own.values[i] = f64::NAN));
        scan.traits.iter().try_for_each(|own| own.require_testable(scan.covariates.ncols()))?;
        Ok(scan)
    }

    /// Leaves untested the variants whose dosages have less than this share of the variance that
    /// true genotypes would have: the usual estimate of imputation r². The default is 0.3.
    pub fn with_least_quality(self, least_quality: f64) -> Self {
        Self { least_quality, ..self }
    }

    /// The traits, missing wherever a covariate is.
    pub fn traits(&self) -> &[Trait] {
        &self.traits
    }

    /// Share `index` (from 0) of `count` of the variants. Shares begin at whole blocks, so that they
    /// give the same bits as one run.
    pub fn shard(variants: usize, index: usize, count: usize) -> Range<usize> {
        let edge = |index: usize| {
            ((variants.div_ceil(BLOCK) as u128 * index as u128 / count as u128) as usize * BLOCK).min(variants)
        };
        edge(index)..edge(index + 1)
    }

    /// All the results, by trait and then by variant.
    pub fn collect(&self, source: &dyn GenotypeSource, resources: Resources) -> Result<Vec<Vec<Association>>, Error> {
        let mut all = vec![Vec::new(); self.traits.len()];
        let keep = |trait_index: usize, batches: Vec<Vec<Association>>| {
            all[trait_index].extend(batches.into_iter().flatten());
            Ok::<_, Error>(())
        };
        self.stream(source, 0..source.variants(), resources, |batch| batch.results.to_vec(), keep)?;
        Ok(all)
    }

    /// Tests `variants`. `convert` is called in parallel on each batch, and `sink` gets a trait's
    /// place and some of what was made for it, in the order of the variants.
    pub fn stream<T: Send, E: From<Error> + Send>(
        &self,
        source: &dyn GenotypeSource,
        variants: Range<usize>,
        resources: Resources,
        convert: impl Fn(Batch) -> T + Sync,
        mut sink: impl FnMut(usize, Vec<T>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        if (source.samples(), source.variants()) != (self.covariates.nrows(), self.ploidies.len()) {
            return Err(Error::Unsuitable("the genotypes do not have the scan's samples and variants".into()).into());
        }
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for variant in variants.clone() {
            match pieces.last_mut() {
                Some(piece) if variant % BLOCK != 0 && self.ploidies[variant] == self.ploidies[piece.start] => {
                    piece.end += 1
                }
                _ => pieces.push(variant..variant + 1),
            }
        }
        let kinds: std::collections::HashSet<Ploidy> = pieces.iter().map(|piece| self.ploidies[piece.start]).collect();
        let rounds = self.rounds(ROUND_BYTES.min(resources.memory / 2) / kinds.len().max(1));
        resources.progress.begin("testing variants", variants.len() * rounds.len());
        let spare = Pool::default();
        for round in rounds {
            let prepare = |&ploidy: &Ploidy| {
                (ploidy, round.par_iter().map(|members| Group::new(self, members, ploidy)).collect())
            };
            let groups: HashMap<Ploidy, Vec<Group>> = kinds.iter().map(prepare).collect();
            let traits = round.concat();
            let piece_bytes = 2 * GenotypeBlock::size_for(source.samples()) + traits.len() * BLOCK * 256;
            let together = (resources.memory / 4 / piece_bytes).clamp(1, 8 * rayon::current_num_threads());
            let test = |blocks: &mut [GenotypeBlock; 2], piece: &Range<usize>| {
                let results = test_piece(source, piece.clone(), &groups[&self.ploidies[piece.start]], blocks)?;
                resources.advance(piece.len()).map_err(eigene_linalg::genotype::SourceError::from)?;
                Ok(traits
                    .iter()
                    .zip(results)
                    .map(|(&trait_index, results)| {
                        convert(Batch { trait_index, first: piece.start, results: &results })
                    })
                    .collect())
            };
            let mut drain = |finished: Vec<Vec<T>>| {
                let mut pieces: Vec<_> = finished.into_iter().map(Vec::into_iter).collect();
                traits.iter().try_for_each(|&trait_index| {
                    sink(trait_index, pieces.iter_mut().filter_map(Iterator::next).collect())
                })
            };
            // One batch is written while the next is tested.
            let mut finished = Vec::new();
            for batch in pieces.chunks(together) {
                let with_buffers = |piece| spare.with(|blocks| test(blocks, piece));
                let (drained, tested) = rayon::join(
                    || drain(finished),
                    || batch.par_iter().with_max_len(1).map(with_buffers).collect::<Result<_, Error>>(),
                );
                drained?;
                finished = tested?;
            }
            drain(finished)?;
        }
        Ok(())
    }

    /// The traits in groups that share their samples and their work, and the groups in rounds that
    /// each fit in `memory`. A round is one pass over the genotypes.
    fn rounds(&self, memory: usize) -> Vec<Vec<Vec<usize>>> {
        /// Traits of a group that are multiplied together.
        const MOST_MEMBERS: usize = 128;
        let (mut groups, mut open) = (Vec::<Vec<usize>>::new(), HashMap::<Vec<bool>, usize>::new());
        for (index, own) in self.traits.iter().enumerate() {
            let place = match own.kind {
                TraitKind::Quantitative => {
                    let place =
                        open.entry(own.values.iter().map(|value| value.is_nan()).collect()).or_insert(groups.len());
                    if groups.get(*place).is_some_and(|members| members.len() == MOST_MEMBERS) {
                        *place = groups.len();
                    }
                    *place
                }
                TraitKind::Binary { .. } => groups.len(),
            };
            groups.resize(groups.len().max(place + 1), Vec::new());
            groups[place].push(index);
        }
        let (mut rounds, mut used) = (Vec::<Vec<Vec<usize>>>::new(), 0);
        for members in groups {
            let bytes = self.covariates.nrows() * (self.covariates.ncols() + members.len() + 4) * 16;
            used += bytes;
            match rounds.last_mut().filter(|_| used <= memory) {
                Some(round) => round.push(members),
                None => {
                    rounds.push(vec![members]);
                    used = bytes;
                }
            }
        }
        rounds
    }
}

/// The results of each group's traits, in order, for variants of one block and one ploidy.
fn test_piece(
    source: &dyn GenotypeSource,
    piece: Range<usize>,
    groups: &[Group],
    [block, scratch]: &mut [GenotypeBlock; 2],
) -> Result<Vec<Vec<Association>>, Error> {
    let variants: Vec<usize> = piece.collect();
    let takes_calls = |group: &Group| group.takes_calls() && !source.has_dosages();
    if groups.iter().any(takes_calls) {
        source.read(&variants, block)?;
    }
    let test_dosages = |dosages: &mut Vec<f32>, batch: &[usize]| {
        source.read_dosages(batch, dosages)?;
        Ok(groups
            .iter()
            .filter(|group| !takes_calls(group))
            .flat_map(|group| group.test_dosages(dosages, source.samples()))
            .collect())
    };
    let batches = variants.par_chunks(DOSAGE_BATCH).filter(|_| !groups.iter().all(takes_calls));
    let batches: Vec<Vec<Vec<Association>>> = batches.map_init(Vec::new, test_dosages).collect::<Result<_, Error>>()?;
    let mut batches: Vec<_> = batches.into_iter().map(Vec::into_iter).collect();
    let mut results = Vec::new();
    for group in groups {
        if takes_calls(group) {
            results.extend(group.test_calls(block, scratch));
        } else {
            results
                .extend((0..group.traits()).map(|_| batches.iter_mut().filter_map(Iterator::next).flatten().collect()));
        }
    }
    Ok(results)
}
