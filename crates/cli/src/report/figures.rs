//! Figures that several reports have.

use eigene_io::output::{percent, significant};
use eigene_linalg::{MatRef, RowMatrix};
use eigene_model::{Column, Estimate, quantile};

use crate::analysis::gwas::Genome;
use crate::plot::{Axis, Chart, Color, Layer, Marker, Point, Ramp};

/// Estimates that one figure shows.
const MOST_ESTIMATES: usize = 40;
/// The PCs that get a plot of their scores.
const PLOTTED: usize = 6;

/// A marker for each group of some samples, with its name.
pub(super) struct Groups {
    pub title: String,
    pub keys: Vec<(Marker, String)>,
    /// Each sample's group.
    pub members: Vec<usize>,
}

impl Groups {
    /// One group for each level, or for each fifth of the range of a column with many numbers.
    pub fn new(column: Option<(&str, &Column)>, samples: usize) -> Self {
        let plain = Self {
            title: String::new(),
            keys: vec![(Marker::among(Color::BLUE, samples), String::new())],
            members: vec![0; samples],
        };
        let Some((title, column)) = column else { return plain };
        let factor = column.to_factor();
        let (mut keys, codes): (Vec<(Marker, String)>, Vec<Option<usize>>) = match column {
            Column::Numbers(values) if factor.levels().len() > 7 => {
                let mut present: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
                let mut edges = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0].map(|share| quantile(&mut present, share)).to_vec();
                edges.dedup();
                let key = |(step, ends): (usize, &[f64])| {
                    (
                        Marker::among(Ramp::Rising.at(step as f64 / 4.0), samples),
                        format!("{} to {}", significant(ends[0], 3), significant(ends[1], 3)),
                    )
                };
                let code = |value: &f64| {
                    value.is_finite().then(|| edges[1..edges.len() - 1].partition_point(|edge| edge < value))
                };
                (edges.windows(2).enumerate().map(key).collect(), values.iter().map(code).collect())
            }
            _ => {
                let mut sizes = vec![0usize; factor.levels().len()];
                (0..samples).filter_map(|sample| factor.code(sample)).for_each(|level| sizes[level] += 1);
                // With more levels than markers, the smallest go grey.
                let mut shown: Vec<usize> = (0..sizes.len()).filter(|&level| sizes[level] > 0).collect();
                shown.sort_by_key(|&level| std::cmp::Reverse(sizes[level]));
                shown.truncate(Marker::GROUPS);
                shown.sort_unstable();
                let keys = shown
                    .iter()
                    .enumerate()
                    .map(|(number, &level)| (Marker::group(number, samples), factor.levels()[level].clone()));
                (keys.collect(), (0..samples).map(|sample| shown.binary_search(&factor.code(sample)?).ok()).collect())
            }
        };
        let members = codes.iter().map(|code| code.unwrap_or(keys.len())).collect();
        keys.extend(codes.contains(&None).then(|| {
            (
                Marker::among(Color::GREY, samples),
                if factor.levels().len() > Marker::GROUPS { "other" } else { "not given" }.into(),
            )
        }));
        Self { title: title.into(), keys, members }
    }

    /// Adds each sample's point, and the key.
    pub fn draw<'a>(&self, chart: Chart<'a>, point: impl Fn(usize) -> Point<'a>) -> Chart<'a> {
        let mut points = vec![Vec::new(); self.keys.len()];
        self.members.iter().enumerate().for_each(|(sample, &group)| points[group].push(point(sample)));
        let chart =
            chart.with_all(self.keys.iter().zip(points).map(|((marker, _), points)| Layer::Points(*marker, points)));
        if self.title.is_empty() { chart } else { chart.keyed(&self.title, self.keys.clone()) }
    }
}

/// The pairs of PCs that get a plot, counting from 0.
pub(super) fn pc_pairs(pcs: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..pcs.min(PLOTTED)).step_by(2).map(move |pc| if pc > 0 && pc + 1 == pcs { [pc - 1, pc] } else { [pc, pc + 1] })
}

/// Empty axes for two PCs, counting from 0.
pub(super) fn pc_axes<'a>(pcs: [usize; 2], variance_explained: &[f64]) -> Chart<'a> {
    let [x, y] = pcs.map(|pc| {
        variance_explained.get(pc).map_or(Axis::stretches("", Vec::new()).over([-1.0, 1.0]), |share| {
            Axis::numbers(format!("PC{} ({} of variance)", pc + 1, percent(*share)))
        })
    });
    Chart::new(x, y).sized(380.0, 360.0)
}

/// A sample on two PCs, of which the second may not exist.
pub(super) fn pc_point(scores: MatRef<f64>, sample: usize, pcs: [usize; 2]) -> [f64; 2] {
    pcs.map(|pc| if pc < scores.ncols() { scores[(sample, pc)] } else { 0.0 })
}

/// A histogram of the finite values, in `bins` equal steps over `range` or over all of them.
pub(super) fn histogram<'a>(
    values: impl Iterator<Item = f64> + Clone,
    range: Option<[f64; 2]>,
    bins: usize,
    [x, y]: [&str; 2],
) -> Chart<'a> {
    let values = values.filter(|value| value.is_finite());
    let [low, high] = range.unwrap_or_else(|| {
        values.clone().fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
    });
    let (step, mut counts) = ((high - low) / bins as f64, vec![0.0; bins]);
    values.for_each(|value| counts[(((value - low) / step) as usize).min(bins - 1)] += 1.0);
    let bars = counts
        .into_iter()
        .enumerate()
        .map(|(bin, count)| ([0.04, 0.96].map(|end| low + (bin as f64 + end) * step), count));
    Chart::new(Axis::numbers(x), Axis::from_zero(y)).sized(420.0, 260.0).with(Layer::bars(Color::BLUE, bars))
}

/// Estimates with their intervals, one under another.
pub(super) fn intervals<'a>(estimates: &[(&str, Estimate)], title: &str) -> Chart<'a> {
    let shown = &estimates[..estimates.len().min(MOST_ESTIMATES)];
    let rows = || shown.iter().zip(0..).map(|((_, estimate), row)| (estimate, f64::from(row)));
    Chart::new(Axis::numbers(title), Axis::categories("", shown.iter().map(|(name, _)| *name)).reversed())
        .sized(340.0, (26.0 * shown.len() as f64).max(70.0))
        .with(Layer::Rule(0, 0.0))
        .with(Layer::Lines(
            Color::BLUE,
            2.0,
            rows().map(|(estimate, y)| vec![[estimate.conf_low, y], [estimate.conf_high, y]]).collect(),
        ))
        .with(Layer::dots(Marker::dot(Color::BLUE, 4.5), rows().map(|(estimate, y)| [estimate.estimate, y])))
}

/// Each group's values spread out sideways, beside its mean and interval.
pub(super) fn strips<'a>(groups: &[(String, Vec<f64>, Option<Estimate>)], [x, y]: [&str; 2]) -> Chart<'a> {
    let total = groups.iter().map(|(_, values, _)| values.len()).sum();
    let placed = || groups.iter().zip(0..).map(|(group, place)| (group, f64::from(place)));
    // Multiples of the golden ratio spread evenly, and the same on every run.
    let points = placed().flat_map(|((_, values, _), x)| {
        values.iter().enumerate().map(move |(i, &y)| [x - 0.3 + 0.36 * (i as f64 * 0.618_034).fract(), y])
    });
    let means = || placed().filter_map(|((_, _, mean), x)| Some((x + 0.22, (*mean)?)));
    Chart::new(Axis::categories(x, groups.iter().map(|(name, ..)| name)), Axis::numbers(y))
        .sized((34.0 * groups.len() as f64).clamp(420.0, 900.0), 320.0)
        .with(Layer::dots(Marker::among(Color::BLUE, total), points))
        .with(Layer::Lines(
            Color::INK,
            1.8,
            means().map(|(x, mean)| vec![[x, mean.conf_low], [x, mean.conf_high]]).collect(),
        ))
        .with(Layer::dots(Marker::dot(Color::INK, 4.5), means().map(|(x, mean)| [x, mean.estimate])))
}

/// Points on two axes of numbers.
pub(super) fn scatter<'a>(x: &[f64], y: impl Iterator<Item = f64>, titles: [&str; 2]) -> Chart<'a> {
    Chart::new(Axis::numbers(titles[0]), Axis::numbers(titles[1]))
        .with(Layer::dots(Marker::among(Color::BLUE, x.len()), x.iter().zip(y).map(|(&x, y)| [x, y])))
}

/// Standardised residuals against the normal quantiles of their ranks.
pub(super) fn normal_qq<'a>(quantiles: &[f64], residuals: &[f64]) -> Chart<'a> {
    let reach = quantiles.iter().fold(1.0f64, |reach, quantile| reach.max(quantile.abs()));
    scatter(quantiles, residuals.iter().copied(), ["Normal quantile", "Standardised residual"])
        .with(Layer::Guide(vec![[-reach; 2], [reach; 2]]))
}

/// A heat map of at most 250 rows, each the mean of as many of `rows` as that takes.
pub(super) fn heat_map<'a>(rows: &[&[f64]], x: Axis, y: Axis, key: &str) -> Chart<'a> {
    let mean = |rows: &[&[f64]]| {
        (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).sum::<f64>() / rows.len() as f64).collect()
    };
    let binned: Vec<Vec<f64>> = rows.chunks(rows.len().div_ceil(250).max(1)).map(mean).collect();
    let mut sizes: Vec<f64> =
        binned.iter().flatten().map(|value| value.abs()).filter(|size| size.is_finite()).collect();
    let reach = quantile(&mut sizes, 0.98).max(f64::MIN_POSITIVE);
    Chart::new(x, y).sized(400.0, 400.0).with(Layer::Cells(binned, [-reach, reach])).keyed(key, [])
}

/// A heat map of `values`, which stand for a matrix of this many rows.
pub(super) fn matrix_map<'a>(values: &RowMatrix, rows: usize) -> Chart<'a> {
    let (x, y) = (Axis::stretches("Samples", Vec::new()), Axis::numbers("Row").over([rows as f64 + 0.5, 0.5]));
    heat_map(&values.rows().collect::<Vec<_>>(), x, y, "")
}

/// An axis along the genome, and a colour for each place that changes from one chromosome to the next.
pub(super) fn genome_axis(genome: &Genome) -> (Axis, impl Fn(f64) -> usize + use<>) {
    let names = genome
        .stretches()
        .map(|(name, [start, end])| (start.midpoint(end), name.strip_prefix("chr").unwrap_or(name).to_owned()));
    let ends: Vec<f64> = genome
        .stretches()
        .zip(genome.stretches().skip(1))
        .map(|((_, [_, end]), (_, [start, _]))| end.midpoint(start))
        .collect();
    (Axis::stretches("Chromosome", names.collect()), move |place| ends.partition_point(|&end| end < place) % 2)
}

/// Points along the genome, in two layers by the colour of their chromosome.
pub(super) fn genome_points<'a>(
    points: impl Iterator<Item = Point<'a>>,
    shade: impl Fn(f64) -> usize,
    radius: f64,
) -> [Layer<'a>; 2] {
    let (even, odd) = points.partition(|point| shade(point.at[0]) == 0);
    [Layer::Points(Marker::dot(Color::BLUE, radius), even), Layer::Points(Marker::dot(Color::SKY, radius), odd)]
}
