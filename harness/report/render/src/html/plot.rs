//! The geometry of a line plot.

const LEFT: f64 = 64.0;
const RIGHT: f64 = 440.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 150.0;

pub(super) struct Plot {
    pub title: &'static str,
    pub x_unit: &'static str,
    pub x_first: f64,
    pub x_last: f64,
    pub y_max: f64,
    pub y_last: f64,
    /// For an SVG `polyline`.
    pub points: String,
}

impl Plot {
    /// `None` unless there is a line to draw.
    pub(super) fn new(
        title: &'static str,
        x_unit: &'static str,
        data: Vec<(f64, f64)>,
    ) -> Option<Self> {
        let [(x_first, _), .., (x_last, y_last)] = data[..] else { return None };
        let y_max = data.iter().map(|(_, y)| *y).fold(1.0, f64::max);
        let width = (x_last - x_first).max(f64::MIN_POSITIVE);
        let place = |(x, y): &(f64, f64)| {
            let (across, up) = ((x - x_first) / width, y / y_max);
            format!("{:.1},{:.1} ", LEFT + across * (RIGHT - LEFT), BOTTOM - up * (BOTTOM - TOP))
        };
        let points = data.iter().map(place).collect();
        Some(Self {
            title,
            x_unit,
            x_first: x_first.round(),
            x_last: x_last.round(),
            y_max,
            y_last,
            points,
        })
    }
}
