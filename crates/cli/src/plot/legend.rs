//! The key at the right of a plot.

use eigene_io::output::significant;

use super::canvas::{Anchor, Area, Canvas, LINE, fitted, text_width};
use super::palette::{Marker, Ramp};

const WIDEST: f64 = 170.0;
const GAP: f64 = 14.0;
const SYMBOL: f64 = 18.0;
/// The colours in a heat map and in its bar.
pub(super) const SHADES: usize = 21;

/// What the markers or colours of a chart mean.
#[derive(Debug, Clone, Default)]
pub(super) struct Legend {
    pub title: String,
    pub entries: Vec<(Marker, String)>,
    /// The values at the ends of a diverging bar.
    pub bar: Option<[f64; 2]>,
}

impl Legend {
    fn names(&self) -> Vec<String> {
        match self.bar {
            Some([low, high]) => {
                [high, low.midpoint(high), low].map(|value| significant(value, 2).replace('-', "−")).to_vec()
            }
            None => self.entries.iter().map(|(_, name)| fitted(name, WIDEST)).collect(),
        }
    }

    /// The entries in each column and a column's width, beside a plot of this height.
    fn layout(&self, height: f64) -> (usize, f64) {
        let columns = self.entries.len().div_ceil(((height / LINE) as usize).saturating_sub(1).max(1)).max(1);
        (
            self.entries.len().div_ceil(columns).max(1),
            SYMBOL + 10.0 + self.names().iter().map(|name| text_width(name)).fold(0.0, f64::max),
        )
    }

    /// The margin that it needs.
    pub fn room(&self, height: f64) -> f64 {
        let (rows, width) = self.layout(height);
        if self.names().is_empty() {
            0.0
        } else {
            GAP + (self.entries.len().div_ceil(rows).max(1) as f64 * width)
                .max(text_width(&self.title).min(WIDEST) + 6.0)
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Area) {
        let ((rows, width), left, top) = (self.layout(area.bottom - area.top), area.right + GAP, area.top + LINE / 2.0);
        if !self.title.is_empty() && !self.names().is_empty() {
            canvas.text([left, top], Anchor::Start, 0.0, &fitted(&self.title, WIDEST));
        }
        let top = top + if self.title.is_empty() { 0.0 } else { LINE + 2.0 };
        if self.bar.is_some() {
            let bar = Area {
                left,
                top: top + 4.0,
                right: left + SYMBOL - 6.0,
                bottom: (top + 124.0).min(area.bottom.max(top + 44.0)),
            };
            (0..SHADES).for_each(|shade| {
                canvas.cells(
                    bar,
                    [1, SHADES],
                    &[[0, SHADES - 1 - shade]],
                    Ramp::Diverging.at(shade as f64 / (SHADES - 1) as f64),
                )
            });
            self.names()
                .iter()
                .zip([bar.top, bar.top.midpoint(bar.bottom), bar.bottom])
                .for_each(|(name, y)| canvas.text([left + SYMBOL, y], Anchor::Start, 0.0, name));
        }
        for (place, ((marker, _), name)) in self.entries.iter().zip(self.names()).enumerate() {
            let (x, y) = (left + (place / rows) as f64 * width, top + (place % rows) as f64 * LINE);
            canvas.markers(Marker { radius: 4.0, opacity: 1.0, ..*marker }, [([x + 6.0, y], None)]);
            canvas.text([x + SYMBOL, y], Anchor::Start, 0.0, &name);
        }
    }
}
