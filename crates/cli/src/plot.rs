//! Figures as SVG. A [`Chart`] draws finished numbers, and computes no statistics.
//!
//! Text is measured in a bundled font, the widest of those that the SVG names, so that labels fit
//! wherever it is opened.

mod axis;
mod canvas;
mod chart;
mod labels;
mod legend;
mod palette;

pub use axis::Axis;
pub use canvas::to_png;
pub use chart::{Chart, Layer, Point, thin};
pub use palette::{Color, Marker, Ramp};
