//! A matrix with planted structure, on which a PCA can be checked and explained.

use std::ops::RangeInclusive;

use eigene_linalg::RowMatrix;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::error::Error;

/// Normal noise, with one effect on some samples and a second effect on some of those.
#[derive(Debug, Clone, PartialEq)]
pub struct Planted {
    /// The number of rows.
    pub features: usize,
    /// The number of columns.
    pub samples: usize,
    /// The standard deviation of the noise, and of each added effect.
    pub std_dev: f64,
    /// The first effect, and the second, which falls on some of the first one's samples.
    pub effects: [Effect; 2],
    /// The same seed gives the same matrix.
    pub seed: u64,
}

/// Normal values added to a block of the matrix.
#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    /// How many random samples get it.
    pub samples: usize,
    /// The rows that get it, counting from 1.
    pub rows: RangeInclusive<usize>,
    /// The mean of what is added.
    pub mean: f64,
}

/// A generated matrix.
#[derive(Debug, Clone)]
pub struct Simulation {
    /// Features × samples.
    pub values: RowMatrix,
    /// For each sample, how many of the effects it got: 0, 1 or 2.
    pub groups: Vec<usize>,
}

impl Default for Planted {
    fn default() -> Self {
        Self::sized(1000, 100)
    }
}

impl Planted {
    /// The default structure at another size: 0.25 added to the first half of the rows in two thirds
    /// of the samples, and −0.4 to the second quarter in half of those.
    pub fn sized(features: usize, samples: usize) -> Self {
        let first = Effect { samples: samples / 3 * 2, rows: 1..=features / 2, mean: 0.25 };
        let second = Effect { samples: samples / 3, rows: (features / 4).max(1)..=features / 2, mean: -0.4 };
        Self { features, samples, std_dev: 0.5, effects: [first, second], seed: 1 }
    }

    /// Draws the matrix.
    pub fn generate(&self) -> Result<Simulation, Error> {
        let [first, second] = &self.effects;
        if self.features == 0 || self.samples == 0 {
            return Err(Error::Invalid("the matrix needs at least one feature and one sample"));
        } else if first.samples > self.samples || second.samples > first.samples {
            return Err(Error::Invalid(
                "the second effect's samples must be among the first's, and those among all the samples",
            ));
        } else if self.effects.iter().any(|effect| *effect.rows.start() == 0 || *effect.rows.end() > self.features) {
            return Err(Error::Invalid("an effect's rows must lie between 1 and the number of features"));
        } else if !(self.std_dev >= 0.0 && (self.std_dev + first.mean + second.mean).is_finite()) {
            return Err(Error::Invalid("the effects must be finite, and the standard deviation not negative"));
        }
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut groups: Vec<usize> =
            (0..self.samples).map(|i| self.effects.iter().filter(|effect| i < effect.samples).count()).collect();
        groups.shuffle(&mut random);
        let mut normal = |mean: f64| mean + self.std_dev * random.sample::<f64, _>(StandardNormal);
        let values = RowMatrix::from_fn(self.features, self.samples, |row, sample| {
            let effects = self.effects[..groups[sample]].iter().filter(|effect| effect.rows.contains(&(row + 1)));
            effects.map(|effect| effect.mean).chain([0.0]).map(&mut normal).sum()
        });
        Ok(Simulation { values, groups })
    }
}
