//! Counts of rows by two factors, for messages.

use std::fmt;

use crate::names::shortened;

/// How many rows fall in each combination of two factors' levels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CrossTable {
    /// The factor down the side and the factor along the top.
    pub factors: [String; 2],
    /// The first levels of each.
    pub levels: [Vec<String>; 2],
    /// A row of counts for each level of the first factor.
    pub counts: Vec<Vec<usize>>,
}

/// Levels of each factor that a cross-table shows.
pub(crate) const SHOWN: usize = 12;

impl fmt::Display for CrossTable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let short = |labels: &[String]| labels.iter().map(|label| shortened(label).into()).collect::<Vec<String>>();
        let [side, top] = &[short(&self.levels[0]), short(&self.levels[1])];
        let factors = short(&self.factors);
        let widest =
            |labels: &[String], least: usize| labels.iter().map(|label| label.chars().count()).fold(least, usize::max);
        let (left, width) = (widest(side, factors[0].chars().count()), widest(top, 4) + 2);
        writeln!(f, "    {:left$}  {}", "", factors[1])?;
        write!(f, "    {:left$}", factors[0])?;
        top.iter().try_for_each(|level| write!(f, "{level:>width$}"))?;
        for (level, counts) in side.iter().zip(&self.counts) {
            write!(f, "\n    {level:left$}")?;
            counts.iter().try_for_each(|count| write!(f, "{count:>width$}"))?;
        }
        Ok(())
    }
}
