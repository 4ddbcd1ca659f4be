//! Streaming variants past fitted null models.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use eigene_linalg::genotype::{BLOCK, GenotypeBlock, GenotypeSource, Ploidy, SourceError};
use eigene_linalg::{Pool, Resources};
use rayon::prelude::*;

use super::Scan;
use super::association::Association;
use super::checks::VariantCheck;
use super::collector::Results;
use super::dosages::Dosages;
use super::null_model::{NullModel, PartModel};
use super::rounds;
use crate::error::Error;

/// Dosages are four bytes each, so they are read in smaller batches than calls.
const DOSAGE_BATCH: usize = 16;
/// An exact mixed model has few samples, and reads its whole factor for each batch.
const EXACT_BATCH: usize = 128;
/// More memory than this for one pass saves only a reading of the genotypes, which costs little beside it.
const ROUND_BYTES: usize = 256 << 20;

/// Tests variants against null models.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tester;

/// The results of one trait for a run of variants.
#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// The trait's place in the scan.
    pub trait_index: usize,
    /// The first variant.
    pub first: usize,
    /// A result for each variant from there on.
    pub results: &'a [Association],
    /// What the checks found of each, if this is the first trait and the rules describe them.
    pub checks: &'a [VariantCheck],
}

/// Variants of one block that have the same null models.
struct Piece {
    variants: Range<usize>,
    region: Region,
}

/// What variants with the same null models have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Region {
    ploidy: Ploidy,
    /// The part of the genome that a mixed model leaves out.
    part: usize,
}

#[derive(Default)]
struct Buffers {
    calls: GenotypeBlock,
    scratch: GenotypeBlock,
}

#[derive(Default)]
struct DosageBuffers {
    rows: Vec<f32>,
    dosages: Dosages,
}

impl Tester {
    /// All the results, by trait and then by variant.
    pub fn collect(
        &self,
        scan: &Scan,
        source: &dyn GenotypeSource,
        resources: Resources,
    ) -> Result<Vec<Vec<Association>>, Error> {
        let mut all = vec![Vec::new(); scan.phenotypes().traits().len()];
        let keep = |trait_index: usize, batches: Vec<Vec<Association>>| {
            all[trait_index].extend(batches.into_iter().flatten());
            Ok::<_, Error>(())
        };
        self.stream(scan, source, 0..source.variants(), resources, |batch| batch.results.to_vec(), keep)?;
        Ok(all)
    }

    /// Tests `variants`. `convert` is called in parallel on each batch, and `sink` gets a trait's
    /// place and some of what was made for it, in the order of the variants.
    pub fn stream<T: Send, E: From<Error> + Send>(
        &self,
        scan: &Scan,
        source: &dyn GenotypeSource,
        variants: Range<usize>,
        resources: Resources,
        convert: impl Fn(Batch) -> T + Sync,
        mut sink: impl FnMut(usize, Vec<T>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        if source.samples() != scan.phenotypes().samples() || source.variants() != scan.ploidies.len() {
            return Err(Error::Unsuitable("the genotypes do not have the scan's samples and variants".into()).into());
        }
        let pieces = cut_into_pieces(scan, variants.clone());
        let ends: HashMap<Region, usize> = pieces.iter().map(|piece| (piece.region, piece.variants.end)).collect();
        let ploidies: HashSet<Ploidy> = ends.keys().map(|region| region.ploidy).collect();
        let rounds = rounds::plan(scan, ROUND_BYTES.min(resources.memory / 2) / ploidies.len().max(1));
        resources.progress.begin("testing variants", variants.len() * rounds.len());

        let spare = Pool::<Buffers>::default();
        let for_dosages = Pool::default();
        for round in rounds {
            let fit = |ploidy: Ploidy| round.par_iter().map(|traits| NullModel::fit(scan, traits, ploidy)).collect();
            let nulls: HashMap<Ploidy, Vec<NullModel>> = ploidies.iter().map(|&ploidy| (ploidy, fit(ploidy))).collect();
            let traits = round.concat();
            let test = |piece: &Piece, models: &[PartModel]| -> Result<Vec<T>, SourceError> {
                let results = spare.with(|buffers| self.test_piece(source, piece, models, buffers, &for_dosages))?;
                resources.advance(piece.variants.len())?;
                let first = piece.variants.start;
                let mut converted = Vec::with_capacity(traits.len());
                for (group, of_model) in round.iter().zip(results) {
                    for (&trait_index, results) in group.iter().zip(&of_model.associations) {
                        let checks = if trait_index == 0 { &of_model.checks[..] } else { &[] };
                        converted.push(convert(Batch { trait_index, first, results, checks }));
                    }
                }
                Ok(converted)
            };
            let mut drain = |finished: Vec<Vec<T>>| {
                let mut pieces: Vec<_> = finished.into_iter().map(Vec::into_iter).collect();
                for &trait_index in &traits {
                    sink(trait_index, pieces.iter_mut().filter_map(Iterator::next).collect())?;
                }
                Ok::<_, E>(())
            };

            // One batch is written while the next is tested.
            let piece_bytes = 2 * GenotypeBlock::size_for(source.samples()) + traits.len() * rounds::RESULT_BYTES;
            let together = (resources.memory / 4 / piece_bytes).clamp(1, 8 * rayon::current_num_threads());
            let mut finished = Vec::new();
            let mut models = HashMap::<Region, Vec<PartModel>>::new();
            for batch in pieces.chunks(together) {
                let test_batch = || {
                    models.retain(|region, _| ends[region] > batch[0].variants.start);
                    add_models(&mut models, &nulls, batch)?;
                    let pieces = batch.par_iter().with_max_len(1);
                    pieces.map(|piece| Ok(test(piece, &models[&piece.region])?)).collect::<Result<_, Error>>()
                };
                let (drained, tested) = rayon::join(|| drain(finished), test_batch);
                drained?;
                finished = tested?;
            }
            drain(finished)?;
        }
        Ok(())
    }

    /// The results of each model, in order.
    fn test_piece(
        &self,
        source: &dyn GenotypeSource,
        piece: &Piece,
        models: &[PartModel],
        buffers: &mut Buffers,
        spare: &Pool<DosageBuffers>,
    ) -> Result<Vec<Results>, SourceError> {
        let variants: Vec<usize> = piece.variants.clone().collect();
        let takes_calls = |model: &PartModel| model.takes_calls() && !source.has_dosages();
        if models.iter().any(takes_calls) {
            source.read(&variants, &mut buffers.calls)?;
        }
        let others: Vec<&PartModel> = models.iter().filter(|model| !takes_calls(model)).collect();
        let mut from_dosages = self.test_dosages(source, &variants, &others, spare)?.into_iter();
        let mut results = Vec::new();
        for model in models {
            if takes_calls(model) {
                results.push(model.test_calls(&buffers.calls, &mut buffers.scratch));
            } else {
                results.extend(from_dosages.next());
            }
        }
        Ok(results)
    }

    /// The results of each model, in order, from the dosages of `variants`.
    fn test_dosages(
        &self,
        source: &dyn GenotypeSource,
        variants: &[usize],
        models: &[&PartModel],
        spare: &Pool<DosageBuffers>,
    ) -> Result<Vec<Results>, SourceError> {
        if models.is_empty() {
            return Ok(Vec::new());
        }
        let together = if models.iter().any(|model| model.is_exact()) { EXACT_BATCH } else { DOSAGE_BATCH };
        let test_batch = |batch: &[usize]| {
            spare.with(|DosageBuffers { rows, dosages }| -> Result<Vec<Results>, SourceError> {
                source.read_dosages(batch, rows)?;
                Ok(models.iter().map(|model| model.test_dosages(rows, source.samples(), dosages)).collect())
            })
        };
        let batches: Vec<_> = variants.par_chunks(together).map(test_batch).collect::<Result<_, _>>()?;
        let mut results: Vec<Results> = models.iter().map(|_| Results::default()).collect();
        for batch in batches {
            for (of_model, more) in results.iter_mut().zip(batch) {
                of_model.append(more);
            }
        }
        Ok(results)
    }
}

/// Adds the models that some pieces need, where they are lacking.
fn add_models<'a>(
    models: &mut HashMap<Region, Vec<PartModel<'a>>>,
    nulls: &'a HashMap<Ploidy, Vec<NullModel>>,
    pieces: &[Piece],
) -> Result<(), Error> {
    let regions: HashSet<Region> = pieces.iter().map(|piece| piece.region).collect();
    let lacking: Vec<Region> = regions.into_iter().filter(|region| !models.contains_key(region)).collect();
    let models_of = |region: Region| {
        let of_groups = nulls[&region.ploidy].par_iter().map(|null| null.for_part(region.part));
        Ok((region, of_groups.collect::<Result<_, Error>>()?))
    };
    models.extend(lacking.into_par_iter().with_max_len(1).map(models_of).collect::<Result<Vec<_>, Error>>()?);
    Ok(())
}

fn cut_into_pieces(scan: &Scan, variants: Range<usize>) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    for variant in variants {
        let region =
            Region { ploidy: scan.ploidies[variant], part: scan.mixed.map_or(0, |mixed| mixed.parts[variant]) };
        match pieces.last_mut() {
            Some(piece) if variant % BLOCK != 0 && region == piece.region => piece.variants.end += 1,
            _ => pieces.push(Piece { variants: variant..variant + 1, region }),
        }
    }
    pieces
}
