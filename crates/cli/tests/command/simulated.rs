//! A cohort whose truth is known, written as PLINK files with a sheet.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::scratch::Scratch;

pub const MISSING: u8 = 3;
pub const ON_X: usize = 400;

/// Samples are named `s0` and so on, and variants `rs0`. Even samples are male, every third is ill,
/// and the second half is of another population. The last variants are on X.
pub struct Simulated {
    /// By variant, and then by sample.
    pub calls: Vec<Vec<u8>>,
    pub heights: Vec<f64>,
    pub random: Random,
}

impl Simulated {
    pub fn new(samples: usize, autosomal: usize) -> Self {
        let mut random = Random::seed_from_u64(1);
        let mut calls = Vec::new();
        for variant in 0..autosomal + ON_X {
            let common: f64 = random.random_range(0.2..0.8);
            let frequencies = [(); 2].map(|()| common + random.random_range(-0.15..0.15));
            let call = |sample: usize| {
                let [first, second] = [(); 2].map(|()| u8::from(random.random_bool(frequencies[2 * sample / samples])));
                if variant >= autosomal && sample.is_multiple_of(2) { 2 * first } else { first + second }
            };
            calls.push((0..samples).map(call).collect());
        }
        let heights =
            (0..samples).map(|_| 140.0 + (0..12).map(|_| 5.0 * random.random::<f64>()).sum::<f64>()).collect();
        Self { calls, heights, random }
    }

    pub fn is_ill(sample: usize) -> bool {
        sample.is_multiple_of(3)
    }

    /// Writes `cohort.bed` and `people.tsv`.
    pub fn write(&self) -> Scratch {
        let autosomal = self.calls.len() - ON_X;
        let mut bed = vec![0x6c, 0x1b, 1];
        let mut bim = String::new();
        for (variant, calls) in self.calls.iter().enumerate() {
            let pack =
                |four: &[u8]| four.iter().rev().fold(0, |byte, &call| byte << 2 | [3, 2, 0, 1][usize::from(call)]);
            bed.extend(calls.chunks(4).map(pack));
            let chromosome = if variant < autosomal { (1 + 10 * variant / autosomal).to_string() } else { "X".into() };
            bim += &format!("{chromosome}\trs{variant}\t0\t{}\tG\tA\n", 100_000 * (variant + 1));
        }
        let mut fam = String::new();
        let mut sheet = "IID\tsex\till\theight\n".to_owned();
        for (sample, height) in self.heights.iter().enumerate() {
            fam += &format!("f{sample} s{sample} 0 0 0 -9\n");
            sheet +=
                &format!("s{sample}\t{}\t{}\t{height:.1}\n", ["M", "F"][sample % 2], u8::from(Self::is_ill(sample)));
        }
        let scratch = Scratch::new();
        scratch.write("cohort.bed", bed).write("cohort.bim", bim).write("cohort.fam", fam).write("people.tsv", sheet);
        scratch
    }
}
