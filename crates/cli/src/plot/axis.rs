//! Axes: their range, their ticks, and the room that their labels need.

use eigene_io::output::significant;

use super::canvas::{Anchor, Area, Canvas, LINE, fitted, text_width};
use super::palette::Color;

const TICK: f64 = 5.0;
/// The widest that a name may be beside the plot, and below it.
const NAME_BESIDE: f64 = 300.0;
const NAME_BELOW: f64 = 150.0;

/// One axis of a chart.
#[derive(Debug, Clone)]
pub struct Axis {
    title: String,
    range: Option<[f64; 2]>,
    named: Option<Vec<(f64, String)>>,
    /// Whether names may be left out rather than turned.
    sparse: bool,
    from_zero: bool,
}

impl Axis {
    /// An axis of numbers that covers the data.
    pub fn numbers(title: impl Into<String>) -> Self {
        Self { title: title.into(), range: None, named: None, sparse: false, from_zero: false }
    }

    /// The same, starting at 0.
    pub fn from_zero(title: impl Into<String>) -> Self {
        Self { from_zero: true, ..Self::numbers(title) }
    }

    /// Names at 0, 1, 2 and so on.
    pub fn categories(title: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let named: Vec<(f64, String)> =
            names.into_iter().zip(0..).map(|(name, place)| (f64::from(place), name.into())).collect();
        Self { range: Some([-0.5, named.len().max(1) as f64 - 0.5]), named: Some(named), ..Self::numbers(title) }
    }

    /// The same, with a name that repeats shown once, in the middle of its run.
    pub fn runs(title: impl Into<String>, names: &[String]) -> Self {
        let mut end = 0.0;
        let middle = |run: &[String]| {
            end += run.len() as f64;
            (end - (run.len() as f64 + 1.0) / 2.0, run[0].clone())
        };
        Self { named: Some(names.chunk_by(|a, b| a == b).map(middle).collect()), ..Self::categories(title, names) }
    }

    /// Names at places from 0 to 1, of which as many are shown as fit.
    pub fn stretches(title: impl Into<String>, named: Vec<(f64, String)>) -> Self {
        Self { range: Some([0.0, 1.0]), named: Some(named), sparse: true, ..Self::numbers(title) }
    }

    /// The same axis over exactly this range, which may fall.
    pub fn over(self, range: [f64; 2]) -> Self {
        Self { range: Some(range), ..self }
    }

    /// The same axis running the other way.
    pub fn reversed(self) -> Self {
        Self { range: self.range.map(|[low, high]| [high, low]), ..self }
    }

    /// Settles the range for data from `low` to `high`, and the ticks for a length in pixels.
    pub(super) fn settle(&self, [low, high]: [f64; 2], length: f64, horizontal: bool) -> Scale {
        let range = self.range.unwrap_or_else(|| {
            let [low, high] = if low <= high { [if self.from_zero { 0.0 } else { low }, high] } else { [0.0, 1.0] };
            let margin = if high - low > 1e-12 * high.abs() {
                0.04 * (high - low)
            } else if high == 0.0 {
                0.5
            } else {
                0.1 * high.abs()
            };
            [if self.from_zero { low } else { low - margin }, high + margin]
        });
        let mut ticks =
            self.named.clone().unwrap_or_else(|| round_ticks(range, length / if horizontal { 80.0 } else { 50.0 }));
        let mut scale = Scale { title: fitted(&self.title, length), range, ticks: Vec::new(), degrees: 0.0, length };
        let spacing = length / (range[1] - range[0]).abs();
        if horizontal
            && self.named.is_some()
            && !self.sparse
            && ticks.iter().any(|(_, name)| text_width(name) + 6.0 > spacing)
        {
            scale.degrees = if spacing > 1.5 * LINE { 45.0 } else { 90.0 };
        }
        ticks.iter_mut().for_each(|(_, name)| *name = fitted(name, if horizontal { NAME_BELOW } else { NAME_BESIDE }));
        let mut free_from = f64::NEG_INFINITY;
        for (value, name) in ticks {
            let reach =
                if horizontal && scale.degrees == 0.0 { text_width(&name) / 2.0 + 2.0 } else { LINE / 2.0 - 1.0 };
            if (value * spacing - reach) >= free_from {
                free_from = value * spacing + reach;
                scale.ticks.push((value, name));
            }
        }
        scale
    }
}

/// About `count` multiples of 1, 2 or 5 times a power of ten.
fn round_ticks([from, to]: [f64; 2], count: f64) -> Vec<(f64, String)> {
    let (low, high) = (from.min(to), from.max(to));
    let rough = (high - low) / count.max(2.0);
    let power = 10f64.powf(rough.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power * 1.4 >= rough).unwrap_or(10.0);
    let digits = ((low.abs().max(high.abs()) / step).log10() as usize + 2).max(6);
    let multiples =
        (0..40).map(|i| ((low / step).ceil() + f64::from(i)) * step).take_while(|value| *value <= high + 1e-9 * step);
    multiples.map(|value| (value, significant(value, digits).replace('-', "−"))).collect()
}

/// An axis that is ready to draw.
pub(super) struct Scale {
    title: String,
    range: [f64; 2],
    ticks: Vec<(f64, String)>,
    degrees: f64,
    length: f64,
}

impl Scale {
    /// How far along the axis a value lies, in pixels.
    pub fn offset(&self, value: f64) -> f64 {
        (value - self.range[0]) / (self.range[1] - self.range[0]) * self.length
    }

    fn widest(&self) -> f64 {
        self.ticks.iter().map(|(_, name)| text_width(name)).fold(0.0, f64::max)
    }

    fn title_room(&self) -> f64 {
        if self.title.is_empty() { 6.0 } else { LINE + 12.0 }
    }

    /// The margin that it needs at the left of the plot.
    pub fn room_beside(&self) -> f64 {
        TICK + 4.0 + self.widest() + self.title_room()
    }

    /// The margin that it needs below the plot.
    pub fn room_below(&self) -> f64 {
        let names =
            if self.degrees == 0.0 { LINE + 3.0 } else { self.widest() * self.degrees.to_radians().sin() + LINE / 2.0 };
        TICK + if self.ticks.is_empty() { 0.0 } else { names } + self.title_room()
    }

    /// How far its names reach past the left end and the right end, when it lies below the plot.
    pub fn overhang(&self) -> [f64; 2] {
        let reach = |name: &str| {
            if self.degrees == 0.0 {
                [text_width(name) / 2.0; 2]
            } else {
                [text_width(name) * self.degrees.to_radians().cos() + LINE / 2.0, LINE / 2.0]
            }
        };
        let past = self.ticks.iter().map(|(value, name)| {
            [reach(name)[0] - self.offset(*value), self.offset(*value) + reach(name)[1] - self.length]
        });
        past.fold([0.0; 2], |most, past| [past[0].max(most[0]), past[1].max(most[1])])
    }

    pub fn draw_below(&self, canvas: &mut Canvas, area: Area) {
        let x = |value: f64| area.left + self.offset(value);
        canvas.lines(
            self.ticks.iter().map(|(value, _)| [[x(*value), area.bottom], [x(*value), area.bottom + TICK]]),
            Color::INK,
            1.0,
            false,
        );
        for (value, name) in &self.ticks {
            // A whole line below the axis clears the lowest name of the other one.
            let (anchor, drop) = if self.degrees == 0.0 { (Anchor::Middle, LINE - TICK) } else { (Anchor::End, 5.0) };
            canvas.text([x(*value), area.bottom + TICK + drop], anchor, self.degrees, name);
        }
        canvas.text(
            [area.left.midpoint(area.right), area.bottom + self.room_below() - LINE / 2.0 - 5.0],
            Anchor::Middle,
            0.0,
            &self.title,
        );
    }

    pub fn draw_beside(&self, canvas: &mut Canvas, area: Area) {
        let y = |value: f64| area.bottom - self.offset(value);
        canvas.lines(
            self.ticks.iter().map(|(value, _)| [[area.left - TICK, y(*value)], [area.left, y(*value)]]),
            Color::INK,
            1.0,
            false,
        );
        self.ticks
            .iter()
            .for_each(|(value, name)| canvas.text([area.left - TICK - 3.0, y(*value)], Anchor::End, 0.0, name));
        canvas.text(
            [area.left - self.room_beside() + LINE / 2.0 + 4.0, area.top.midpoint(area.bottom)],
            Anchor::Middle,
            90.0,
            &self.title,
        );
    }
}
