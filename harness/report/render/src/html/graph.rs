//! The geometry of a witness's execution: a column for each thread, its events from top to bottom.

use schema::Witness;

const COLUMN: f64 = 330.0;
const ROW: f64 = 78.0;
const MARGIN: f64 = 44.0;
const HALF_WIDTH: f64 = 118.0;
const HALF_HEIGHT: f64 = 14.0;

pub(super) struct Graph<'a> {
    pub width: f64,
    pub height: f64,
    pub headings: Vec<Label<'a>>,
    pub nodes: Vec<Label<'a>>,
    pub edges: Vec<Arrow<'a>>,
}

/// Text around a centre.
#[derive(Clone, Copy)]
pub(super) struct Label<'a> {
    pub x: f64,
    pub y: f64,
    pub text: &'a str,
}

pub(super) struct Arrow<'a> {
    /// For an SVG `path`.
    pub path: String,
    pub label: Label<'a>,
}

impl<'a> Graph<'a> {
    pub(super) fn of(witness: &'a Witness) -> Self {
        let centre = |thread: usize| MARGIN + HALF_WIDTH + COLUMN * thread as f64;
        let mut rows = vec![0.0; witness.threads.len().max(1)];
        let mut nodes = Vec::new();
        for node in &witness.nodes {
            let thread = (node.thread as usize).min(rows.len() - 1);
            nodes.push(Label {
                x: centre(thread),
                y: 56.0 + ROW * rows[thread],
                text: &node.label,
            });
            rows[thread] += 1.0;
        }
        let arrow = |edge: &'a schema::Edge| {
            let (from, to) = (nodes.get(edge.from as usize)?, nodes.get(edge.to as usize)?);
            Some(arrow(*from, *to, &edge.relation))
        };
        let heading =
            |(thread, text): (usize, &'a String)| Label { x: centre(thread), y: 16.0, text };
        Self {
            width: centre(rows.len() - 1) + HALF_WIDTH + MARGIN,
            height: 20.0 + ROW * rows.iter().copied().fold(1.0, f64::max),
            headings: witness.threads.iter().enumerate().map(heading).collect(),
            edges: witness.edges.iter().filter_map(arrow).collect(),
            nodes,
        }
    }
}

fn arrow<'a>(from: Label<'_>, to: Label<'_>, text: &'a str) -> Arrow<'a> {
    let is_next_in_thread = from.x == to.x && to.y - from.y == ROW && text == "po";
    let (start, bend, end) = if is_next_in_thread {
        ((from.x, from.y + HALF_HEIGHT), (0.0, 0.0), (to.x, to.y - HALF_HEIGHT))
    } else if from.x == to.x {
        ((from.x - HALF_WIDTH, from.y), (-50.0, 0.0), (to.x - HALF_WIDTH, to.y))
    } else {
        // Opposite arrows bend apart, and a long one goes round the column between.
        let side = (to.x - from.x).signum();
        let sag = if (to.x - from.x).abs() > COLUMN && from.y == to.y { 64.0 } else { 14.0 * side };
        ((from.x + side * HALF_WIDTH, from.y), (0.0, sag), (to.x - side * HALF_WIDTH, to.y))
    };
    let control = ((start.0 + end.0) / 2.0 + bend.0, (start.1 + end.1) / 2.0 + bend.1);
    // Crossing arrows meet in the middle, so a label sits a third of the way along.
    let t = if from.x == to.x { 0.5 } else { 0.3 };
    let along =
        |a: f64, b: f64, c: f64| (1.0 - t) * (1.0 - t) * a + 2.0 * t * (1.0 - t) * b + t * t * c;
    let (x, y) = (along(start.0, control.0, end.0), along(start.1, control.1, end.1));
    let path = format!("M{},{} Q{},{} {},{}", start.0, start.1, control.0, control.1, end.0, end.1);
    Arrow { path, label: Label { x: x.round(), y: y.round(), text } }
}
