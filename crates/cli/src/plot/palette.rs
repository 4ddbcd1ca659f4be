//! Colours and shapes that stay apart for colour-blind readers.

use std::fmt;

/// A colour, as 0xRRGGBB.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Color(pub u32);

impl Color {
    pub const INK: Self = Self(0x222222);
    pub const GREY: Self = Self(0xa0a0a0);
    pub const PALE: Self = Self(0xe4e4e4);
    pub const BLUE: Self = Self(0x0072b2);
    pub const RED: Self = Self(0xd55e00);
    pub const SKY: Self = Self(0x56b4e9);
    /// The palette of Okabe and Ito, without the yellow that vanishes on white.
    const GROUPS: [Self; 7] =
        [Self::BLUE, Self::RED, Self(0x009e73), Self(0xcc79a7), Self(0xe69f00), Self::SKY, Self::INK];
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{:06x}", self.0)
    }
}

/// The outline of a marker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Circle,
    Triangle,
    Square,
    Cross,
    Diamond,
    Plus,
    Wedge,
}

/// How a point is drawn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Marker {
    pub color: Color,
    pub shape: Shape,
    pub radius: f64,
    pub opacity: f64,
}

impl Marker {
    /// Groups that can be told apart.
    pub const GROUPS: usize = 49;

    pub fn dot(color: Color, radius: f64) -> Self {
        Self { color, shape: Shape::Circle, radius, opacity: 1.0 }
    }

    /// A dot that shrinks and fades as the points grow many.
    pub fn among(color: Color, points: usize) -> Self {
        let (radius, opacity) = [(50, 4.0, 0.9), (400, 3.2, 0.8), (3000, 2.5, 0.75)]
            .into_iter()
            .find(|step| points <= step.0)
            .map_or((1.7, 0.7), |step| (step.1, step.2));
        Self { opacity, ..Self::dot(color, radius) }
    }

    /// The marker of group `number`: a new colour for each, and a new shape once the colours run out.
    pub fn group(number: usize, points: usize) -> Self {
        use Shape::*;
        let shape = [Circle, Triangle, Square, Cross, Diamond, Plus, Wedge][number / Color::GROUPS.len() % 7];
        Self { shape, ..Self::among(Color::GROUPS[number % Color::GROUPS.len()], points) }
    }
}

/// Colours for the numbers from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ramp {
    /// Blue through white to red.
    Diverging,
    /// Dark purple through green to yellow.
    Rising,
}

impl Ramp {
    pub fn at(self, share: f64) -> Color {
        let stops: [u32; 5] = match self {
            Self::Diverging => [0x2166ac, 0x92c5de, 0xf7f7f7, 0xf4a582, 0xb2182b],
            Self::Rising => [0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xe5d019],
        };
        let place = share.clamp(0.0, 1.0) * 4.0;
        let below = (place as usize).min(3);
        let channel = |shift: u32| {
            let [low, high] = [stops[below], stops[below + 1]].map(|stop| f64::from(stop >> shift & 0xff));
            ((low + (place - below as f64) * (high - low)).round() as u32) << shift
        };
        Color(channel(16) | channel(8) | channel(0))
    }
}
