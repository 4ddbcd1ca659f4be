//! Naming points without any name covering another.

use super::canvas::{Anchor, Area, Canvas, LINE, fitted, text_width};
use super::palette::Color;

const WIDEST: f64 = 130.0;
/// The directions tried around a point, the most readable first, and the distances.
const DIRECTIONS: [[f64; 2]; 8] =
    [[1.0, 0.0], [-1.0, 0.0], [0.0, -1.0], [1.0, -1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [0.0, 1.0]];
const DISTANCES: [f64; 3] = [7.0, 20.0, 36.0];

fn overlap(a: &Area, b: &Area) -> bool {
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
}

/// Draws each label, the most important first, where it covers no other label and the fewest `points`.
/// One that fits nowhere inside `area` is left out.
pub(super) fn draw(canvas: &mut Canvas, area: Area, labels: &[([f64; 2], &str)], points: &[[f64; 2]]) {
    let around = |[x, y]: [f64; 2], [width, height]: [f64; 2]| Area {
        left: x - width,
        top: y - height,
        right: x + width,
        bottom: y + height,
    };
    let mut taken: Vec<Area> = labels.iter().map(|(point, _)| around(*point, [4.0; 2])).collect();
    for &([x, y], text) in labels {
        let text = fitted(text, WIDEST);
        let half = [text_width(&text) / 2.0 + 1.0, LINE / 2.0];
        let near: Vec<Area> = points
            .iter()
            .filter(|point| (point[0] - x).abs() < 2.0 * half[0] + 40.0 && (point[1] - y).abs() < 60.0)
            .map(|point| around(*point, [2.0; 2]))
            .collect();
        let places = DISTANCES.into_iter().flat_map(|distance| {
            DIRECTIONS.map(|[dx, dy]| {
                (distance, [dx, dy], around([x + dx * (distance + half[0]), y + dy * (distance - 2.0 + half[1])], half))
            })
        });
        let is_inside = |place: &Area| {
            place.left >= area.left
                && place.right <= area.right
                && place.top >= area.top - LINE / 2.0
                && place.bottom <= area.bottom
        };
        let free = places.filter(|(_, _, place)| is_inside(place) && !taken.iter().any(|other| overlap(place, other)));
        let Some((distance, [dx, dy], place)) = free.min_by_key(|(distance, _, place)| {
            4 * near.iter().filter(|point| overlap(place, point)).count() + *distance as usize / 4
        }) else {
            continue;
        };
        if distance > DISTANCES[0] {
            let end = [x + dx * distance, y + dy * distance];
            canvas.lines([[[x + dx * 3.0, y + dy * 3.0], end]], Color::GREY, 0.8, false);
            taken.push(around(
                [x.midpoint(end[0]), y.midpoint(end[1])],
                [dx.abs() * distance / 2.0, dy.abs() * distance / 2.0],
            ));
        }
        canvas.text([place.left.midpoint(place.right), place.top.midpoint(place.bottom)], Anchor::Middle, 0.0, &text);
        taken.push(place);
    }
}
