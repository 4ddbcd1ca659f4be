//! Layers of marks on two axes.

use super::axis::Axis;
use super::canvas::{Area, Canvas};
use super::labels;
use super::legend::{Legend, SHADES};
use super::palette::{Color, Marker, Ramp};

/// A layer with more points than this keeps one in each small square, so that no outlier is lost.
const THINNED_FROM: usize = 1500;
/// Points of a chart that keep their name for hovering. Each costs about 60 bytes.
const MOST_NAMED: usize = 5000;

/// A point, and the name that hovering shows.
#[derive(Debug, Clone, Copy)]
pub struct Point<'a> {
    pub at: [f64; 2],
    pub name: Option<&'a str>,
}

/// Marks of one kind, in the units of the axes. What is not finite is left out.
#[derive(Debug, Clone)]
pub enum Layer<'a> {
    Points(Marker, Vec<Point<'a>>),
    /// Lines through points, with a colour and a width.
    Lines(Color, f64, Vec<Vec<[f64; 2]>>),
    /// A dashed guide through points.
    Guide(Vec<[f64; 2]>),
    /// A dashed guide across the whole plot, where the axis of this number has this value.
    Rule(usize, f64),
    /// Filled outlines.
    Shapes(Color, Vec<Vec<[f64; 2]>>),
    /// A heat map that fills the plot: its rows from the top, and the values that get the ends of the colours.
    Cells(Vec<Vec<f64>>, [f64; 2]),
}

impl<'a> Layer<'a> {
    /// Points without names.
    pub fn dots(marker: Marker, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::Points(marker, points.into_iter().map(|at| Point { at, name: None }).collect())
    }

    /// Bars from 0, each given as its two ends along x and its height.
    pub fn bars(color: Color, bars: impl IntoIterator<Item = ([f64; 2], f64)>) -> Self {
        Self::Shapes(
            color,
            bars.into_iter()
                .map(|([left, right], top)| vec![[left, 0.0], [left, top], [right, top], [right, 0.0]])
                .collect(),
        )
    }

    fn for_each_point(&self, mut f: impl FnMut([f64; 2])) {
        match self {
            Self::Points(_, points) => points.iter().for_each(|point| f(point.at)),
            Self::Lines(_, _, lines) | Self::Shapes(_, lines) => lines.iter().flatten().copied().for_each(f),
            Self::Guide(points) => points.iter().copied().for_each(f),
            Self::Rule(..) | Self::Cells(..) => {}
        }
    }
}

/// A figure with two axes.
#[derive(Debug, Clone)]
pub struct Chart<'a> {
    axes: [Axis; 2],
    size: [f64; 2],
    layers: Vec<Layer<'a>>,
    labels: Vec<([f64; 2], String)>,
    legend: Legend,
}

fn is_finite(point: &[f64; 2]) -> bool {
    point[0].is_finite() && point[1].is_finite()
}

impl<'a> Chart<'a> {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { axes: [x, y], size: [420.0, 320.0], layers: Vec::new(), labels: Vec::new(), legend: Legend::default() }
    }

    /// Sets the size in pixels of the plot itself. Margins are added to fit the labels.
    pub fn sized(self, width: f64, height: f64) -> Self {
        Self { size: [width, height], ..self }
    }

    /// Whether it needs the whole width of a page.
    pub fn is_wide(&self) -> bool {
        self.size[0]
            + self.legend.room(self.size[1])
            + self.axes[1].settle([0.0, 1.0], self.size[1], false).room_beside()
            > 660.0
    }

    /// Adds a layer over the earlier ones.
    pub fn with(mut self, layer: Layer<'a>) -> Self {
        if let Layer::Cells(_, range) = layer {
            self.legend.bar = Some(range);
        }
        self.layers.push(layer);
        self
    }

    pub fn with_all(self, layers: impl IntoIterator<Item = Layer<'a>>) -> Self {
        layers.into_iter().fold(self, Self::with)
    }

    /// Names some points, the most important first.
    pub fn labelled(mut self, labels: impl IntoIterator<Item = ([f64; 2], impl Into<String>)>) -> Self {
        self.labels
            .extend(labels.into_iter().filter(|(point, _)| is_finite(point)).map(|(point, text)| (point, text.into())));
        self
    }

    /// Adds to the legend.
    pub fn keyed(mut self, title: impl Into<String>, entries: impl IntoIterator<Item = (Marker, String)>) -> Self {
        self.legend.title = title.into();
        self.legend.entries.extend(entries);
        self
    }

    /// The least and the greatest value along each axis.
    fn extent(&self) -> [[f64; 2]; 2] {
        let mut extent = [[f64::INFINITY, f64::NEG_INFINITY]; 2];
        let mut include =
            |axis: usize, value: f64| extent[axis] = [extent[axis][0].min(value), extent[axis][1].max(value)];
        for layer in &self.layers {
            layer.for_each_point(|point| {
                (0..2).filter(|_| is_finite(&point)).for_each(|axis| include(axis, point[axis]))
            });
            if let Layer::Rule(axis, value) = *layer {
                include(axis, value);
            }
        }
        extent
    }

    /// `description` is what a screen reader says.
    pub fn to_svg(&self, description: &str) -> String {
        let (extent, [width, height]) = (self.extent(), self.size);
        let [x, y] = [0, 1].map(|axis| self.axes[axis].settle(extent[axis], self.size[axis], axis == 0));
        let (left, top) = (y.room_beside().max(x.overhang()[0] + 4.0).ceil(), 12.0);
        let area = Area { left, top, right: left + width, bottom: top + height };
        let mut canvas = Canvas::new(
            area.right + self.legend.room(height).max(x.overhang()[1] + 4.0).max(12.0),
            area.bottom + x.room_below(),
            description,
        );
        let pixel = |point: &[f64; 2]| [area.left + x.offset(point[0]), area.bottom - y.offset(point[1])];
        let pixels =
            |points: &Vec<[f64; 2]>| points.iter().filter(|point| is_finite(point)).map(pixel).collect::<Vec<_>>();

        let mut drawn = Vec::new();
        let named = |layer: &Layer| {
            if let Layer::Points(_, points) = layer {
                points.iter().filter(|point| point.name.is_some()).count()
            } else {
                0
            }
        };
        let is_crowded = self.layers.iter().map(named).sum::<usize>() > MOST_NAMED;
        for layer in &self.layers {
            match layer {
                Layer::Points(marker, points) => {
                    let placed =
                        points.iter().filter(|point| is_finite(&point.at)).map(|point| (pixel(&point.at), point.name));
                    let is_dense = if is_crowded {
                        points.len() > THINNED_FROM / 10
                    } else {
                        points.len() > THINNED_FROM + named(layer)
                    };
                    let mut kept: Vec<_> = if is_dense {
                        thin(placed, [area.right, area.bottom], marker.radius).collect()
                    } else {
                        placed.collect()
                    };
                    kept.iter_mut().skip(MOST_NAMED).for_each(|(_, name)| *name = None);
                    drawn.extend(kept.iter().map(|(point, _)| *point));
                    canvas.markers(*marker, kept);
                }
                Layer::Lines(color, width, lines) => canvas.lines(lines.iter().map(pixels), *color, *width, false),
                Layer::Guide(points) => canvas.lines([pixels(points)], Color::INK, 0.8, true),
                Layer::Rule(0, value) => canvas.lines(
                    [[area.top, area.bottom].map(|y| [pixel(&[*value, 0.0])[0], y])],
                    Color::INK,
                    0.8,
                    true,
                ),
                Layer::Rule(_, value) => canvas.lines(
                    [[area.left, area.right].map(|x| [x, pixel(&[0.0, *value])[1]])],
                    Color::INK,
                    0.8,
                    true,
                ),
                Layer::Shapes(color, outlines) => canvas.polygons(outlines.iter().map(pixels), *color),
                Layer::Cells(rows, range) => draw_cells(&mut canvas, area, rows, *range),
            }
        }
        canvas.lines(
            [[[area.left, area.top], [area.left, area.bottom], [area.right, area.bottom]]],
            Color::INK,
            1.0,
            false,
        );
        x.draw_below(&mut canvas, area);
        y.draw_beside(&mut canvas, area);
        labels::draw(
            &mut canvas,
            area,
            &self.labels.iter().map(|(point, text)| (pixel(point), text.as_str())).collect::<Vec<_>>(),
            &drawn,
        );
        self.legend.draw(&mut canvas, area);
        canvas.finish()
    }
}

/// The first point in each square of this side, on a canvas of this width and height.
pub fn thin<T>(
    points: impl Iterator<Item = ([f64; 2], T)>,
    size: [f64; 2],
    side: f64,
) -> impl Iterator<Item = ([f64; 2], T)> {
    let [columns, rows] = size.map(|length| (length / side) as usize + 1);
    let mut taken = vec![false; columns * rows];
    points.filter(move |([x, y], _)| {
        let (column, row) = (((x / side) as usize).min(columns - 1), ((y / side) as usize).min(rows - 1));
        !std::mem::replace(&mut taken[row * columns + column], true)
    })
}

fn draw_cells(canvas: &mut Canvas, area: Area, rows: &[Vec<f64>], [low, high]: [f64; 2]) {
    let mut by_shade = vec![Vec::new(); SHADES + 1];
    for (row, values) in rows.iter().enumerate() {
        for (column, value) in values.iter().enumerate() {
            let shade = if value.is_nan() {
                SHADES
            } else {
                (((value - low) / (high - low) * SHADES as f64) as usize).min(SHADES - 1)
            };
            by_shade[shade].push([column, row]);
        }
    }
    for (shade, cells) in by_shade.iter().enumerate().filter(|(_, cells)| !cells.is_empty()) {
        let color = if shade == SHADES { Color::GREY } else { Ramp::Diverging.at(shade as f64 / (SHADES - 1) as f64) };
        canvas.cells(area, [rows[0].len(), rows.len()], cells, color);
    }
}
