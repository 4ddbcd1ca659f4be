//! Choosing whom to keep.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Who is related to whom, and who is a duplicate.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RelatedPairs {
    /// The samples of each pair.
    pub pairs: Vec<[usize; 2]>,
    /// The kinship of each.
    pub kinships: Vec<f64>,
    /// Those of the pairs that are duplicates or identical twins.
    pub duplicates: Vec<[usize; 2]>,
    /// Whether these are only the closest pairs, because in one large family there are too many to list.
    pub is_partial: bool,
}

impl RelatedPairs {
    /// The pairs under other numbers for their samples. A pair goes if either gets none.
    pub fn renumbered(&self, number_of: impl Fn(usize) -> Option<usize>) -> Self {
        let renumber = |&[a, b]: &[usize; 2]| Some([number_of(a)?, number_of(b)?]);
        let kept =
            self.pairs.iter().zip(&self.kinships).filter_map(|(pair, &kinship)| Some((renumber(pair)?, kinship)));
        let (pairs, kinships) = kept.unzip();
        let duplicates = self.duplicates.iter().filter_map(renumber).collect();
        Self { pairs, kinships, duplicates, is_partial: self.is_partial }
    }

    /// For each sample, whether it stays when every pair is broken, as by [`unrelated`].
    pub fn choose(&self, priorities: &[Option<u8>]) -> Vec<bool> {
        unrelated(self.pairs.iter().copied(), priorities)
    }
}

/// For each sample, whether it is in a large set with no related pair.
///
/// `priorities` has an entry for each sample: `None` if it is not wanted at all, and otherwise a
/// rank, higher ranks being served first. Within a rank, the sample with the fewest remaining
/// relatives is kept and those relatives go. On pedigrees that is nearly always the largest set.
pub fn unrelated(pairs: impl IntoIterator<Item = [usize; 2]>, priorities: &[Option<u8>]) -> Vec<bool> {
    let mut relatives = vec![Vec::new(); priorities.len()];
    for [a, b] in pairs.into_iter().filter(|pair| pair.iter().all(|&sample| priorities[sample].is_some())) {
        relatives[a].push(b);
        relatives[b].push(a);
    }
    let mut kept: Vec<bool> = priorities.iter().map(Option::is_some).collect();
    let mut remaining: Vec<usize> = relatives.iter().map(Vec::len).collect();
    let entry = |sample: usize, remaining: usize| (priorities[sample], Reverse(remaining), Reverse(sample));
    let mut queue: BinaryHeap<_> = (0..kept.len())
        .filter(|&sample| remaining[sample] > 0)
        .map(|sample| entry(sample, remaining[sample]))
        .collect();
    while let Some((_, Reverse(count), Reverse(sample))) = queue.pop() {
        if !kept[sample] || count != remaining[sample] {
            continue;
        }
        let leaving: Vec<usize> = relatives[sample]
            .iter()
            .copied()
            .filter(|&relative| std::mem::replace(&mut kept[relative], false))
            .collect();
        for &other in leaving.iter().flat_map(|&relative| &relatives[relative]).filter(|&&other| kept[other]) {
            remaining[other] -= 1;
            queue.push(entry(other, remaining[other]));
        }
    }
    kept
}
