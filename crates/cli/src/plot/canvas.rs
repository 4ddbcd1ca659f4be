//! Marks and text in pixels, written as SVG.

use std::fmt::{self, Write};
use std::sync::{Arc, LazyLock};

use resvg::{tiny_skia, usvg};

use super::palette::{Color, Marker, Shape};

/// The size of all text, and the height of a line of it.
pub(super) const TEXT: f64 = 13.0;
pub(super) const LINE: f64 = 17.0;
/// A PNG has this many pixels to each of the SVG's: about 300 to the inch at the width of a page.
const PNG_SCALE: f32 = 3.0;

static FONT: LazyLock<Option<ttf_parser::Face>> =
    LazyLock::new(|| ttf_parser::Face::parse(dejavu::sans::regular(), 0).ok());

/// A character that the font lacks is taken to be square.
fn advance(c: char) -> f64 {
    let in_font = |font: &ttf_parser::Face| {
        Some(f64::from(font.glyph_hor_advance(font.glyph_index(c)?)?) / f64::from(font.units_per_em()))
    };
    TEXT * FONT.as_ref().and_then(in_font).unwrap_or(1.0)
}

pub(super) fn text_width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

/// `text`, with its middle left out if it is wider than `width`. Long names often differ only at their end.
pub(super) fn fitted(text: &str, width: f64) -> String {
    if text_width(text) <= width {
        return text.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>| {
        let widths = chars.scan(0.0, |sum, c| Some((c, std::mem::replace(sum, *sum + advance(c)) + advance(c))));
        widths.take_while(|(_, sum)| 2.0 * sum + advance('…') <= width).map(|(c, _)| c).collect::<Vec<char>>()
    };
    fitting(&mut text.chars())
        .into_iter()
        .chain(['…'])
        .chain(fitting(&mut text.chars().rev()).into_iter().rev())
        .collect()
}

/// Text as XML, without the control characters that XML forbids.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let visible = self.0.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
        askama::filters::Escaper::write_escaped_str(&askama::filters::Html, f, &visible)
    }
}

/// A coordinate, to a tenth of a pixel.
#[derive(Clone, Copy)]
struct Px(f64);

impl fmt::Display for Px {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let tenths = (self.0.abs() * 10.0 + 0.5) as u32;
        let sign = if self.0 < 0.0 { "-" } else { "" };
        if tenths.is_multiple_of(10) {
            write!(f, "{sign}{}", tenths / 10)
        } else {
            write!(f, "{sign}{}.{}", tenths / 10, tenths % 10)
        }
    }
}

/// Which part of a text lies at its point.
#[derive(Debug, Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

/// A rectangle, with y growing downward.
#[derive(Debug, Clone, Copy)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

/// An SVG being written. Writing to a string cannot fail, so results are dropped.
pub(super) struct Canvas(String);

impl Canvas {
    pub fn new(width: f64, height: f64, description: &str) -> Self {
        let (width, height, description) = (width.ceil(), height.ceil(), Escaped(description));
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" role=\"img\" \
             aria-label=\"{description}\" font-family=\"Helvetica, Arial, 'DejaVu Sans', sans-serif\" font-size=\"{TEXT}\" fill=\"{}\">\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n",
            Color::INK
        ))
    }

    /// One line of text, centred on `y` and turned about its point by `degrees` anticlockwise.
    pub fn text(&mut self, [x, y]: [f64; 2], anchor: Anchor, degrees: f64, text: &str) {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let turn = if degrees == 0.0 {
            String::new()
        } else {
            format!(" transform=\"rotate({} {} {})\"", -degrees, Px(x), Px(y))
        };
        _ = writeln!(
            self.0,
            "<text x=\"{}\" y=\"{}\" text-anchor=\"{anchor}\"{turn}>{}</text>",
            Px(x),
            Px(y + 0.35 * TEXT),
            Escaped(text)
        );
    }

    fn path(&mut self, style: fmt::Arguments, lines: impl IntoIterator<Item = impl IntoIterator<Item = [f64; 2]>>) {
        _ = write!(self.0, "<path {style} d=\"");
        for line in lines {
            line.into_iter()
                .enumerate()
                .for_each(|(i, [x, y])| _ = write!(self.0, "{}{} {}", if i == 0 { 'M' } else { 'L' }, Px(x), Px(y)));
        }
        self.0.push_str("\"/>\n");
    }

    pub fn lines(
        &mut self,
        lines: impl IntoIterator<Item = impl IntoIterator<Item = [f64; 2]>>,
        color: Color,
        width: f64,
        dashed: bool,
    ) {
        let dashes = if dashed { " stroke-dasharray=\"5 4\"" } else { "" };
        self.path(
            format_args!("fill=\"none\" stroke=\"{color}\" stroke-width=\"{width}\" stroke-linejoin=\"round\"{dashes}"),
            lines,
        );
    }

    pub fn polygons(&mut self, outlines: impl IntoIterator<Item = impl IntoIterator<Item = [f64; 2]>>, color: Color) {
        self.path(format_args!("fill=\"{color}\""), outlines);
    }

    /// Cells of a grid of `size` columns and rows that fills `area`, each given as its column and row.
    pub fn cells(&mut self, area: Area, size: [usize; 2], cells: &[[usize; 2]], color: Color) {
        let [width, height] = [(area.right - area.left) / size[0] as f64, (area.bottom - area.top) / size[1] as f64];
        let place =
            format!("translate({} {}) scale({width:.5} {height:.5}) translate(0 .5)", Px(area.left), Px(area.top));
        _ = write!(self.0, "<path stroke=\"{color}\" shape-rendering=\"crispEdges\" transform=\"{place}\" d=\"");
        for run in cells.chunk_by(|a, b| [a[0] + 1, a[1]] == *b) {
            _ = write!(self.0, "M{} {}h{}", run[0][0], run[0][1], run.len());
        }
        self.0.push_str("\"/>\n");
    }

    /// Points with a name get an element each, so that hovering shows it. The rest share one path.
    pub fn markers<'a>(
        &mut self,
        Marker { color, shape, radius, opacity }: Marker,
        points: impl IntoIterator<Item = ([f64; 2], Option<&'a str>)>,
    ) {
        let [r, d, wide, twice] = [1.0, 2.0, 1.25, 2.5].map(|factor| Px(factor * radius));
        let (outline, stroke) = match shape {
            Shape::Circle => ("h.01".to_owned(), 2.0 * radius),
            Shape::Square => (format!("m-{r}-{r}h{d}v{d}h-{d}z"), 0.0),
            Shape::Triangle => (format!("m-{wide} {r}h{twice}l-{wide}-{twice}z"), 0.0),
            Shape::Wedge => (format!("m-{wide}-{r}h{twice}l-{wide} {twice}z"), 0.0),
            Shape::Diamond => (format!("m0-{wide}l{wide} {wide}-{wide} {wide}-{wide}-{wide}z"), 0.0),
            Shape::Cross => (format!("m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}"), 1.4),
            Shape::Plus => (format!("m-{wide} 0h{twice}m-{wide}-{wide}v{twice}"), 1.4),
        };
        let style = format!(
            "fill=\"{color}\" stroke=\"{color}\" stroke-width=\"{}\" fill-opacity=\"{opacity}\" stroke-opacity=\"{opacity}\"",
            Px(stroke)
        );
        _ = write!(self.0, "<g {style} stroke-linecap=\"round\">");
        let mut unnamed = String::new();
        for ([x, y], name) in points {
            _ = match name {
                Some(name) => {
                    write!(self.0, "<path d=\"M{} {}{outline}\"><title>{}</title></path>", Px(x), Px(y), Escaped(name))
                }
                None => write!(unnamed, "M{} {}{outline}", Px(x), Px(y)),
            };
        }
        self.0.extend(if unnamed.is_empty() { ["", "", "</g>\n"] } else { ["<path d=\"", &unnamed, "\"/></g>\n"] });
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// One of our own SVGs as a PNG, drawn with the bundled font.
pub fn to_png(svg: &str) -> std::io::Result<Vec<u8>> {
    let font = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_source(usvg::fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
        fonts
    });
    let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(std::io::Error::other)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|length| (length * PNG_SCALE) as u32);
    let mut pixels =
        tiny_skia::Pixmap::new(width, height).ok_or_else(|| std::io::Error::other("the figure has no size"))?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE), &mut pixels.as_mut());
    pixels.encode_png().map_err(std::io::Error::other)
}
