//! Where cards and links go. Work flows from left to right, in layers that dugong arranges.
//! A graph whose links nobody could follow becomes a wall of cards, stage by stage.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, RankDir};
use petgraph::unionfind::UnionFind;

use super::diagram::{Diagram, Fold};
use super::model::Kind;
use crate::report::text::count;
use crate::sorted::{Gather, Sort};

pub const CARD_HEIGHT: i32 = 48;
/// Between cards that no link passes between.
const GAP: i32 = 14;
/// Between parts of the picture.
const PART_GAP: i32 = 32;
/// Between links that pass a column side by side.
const LINK_GAP: i32 = 6;
/// Straight links are worth empty space only in a picture that fits a screen.
const MAX_LOOSE_HEIGHT: i32 = 1200;

/// Limits of a layered picture. They also bound the time that it takes to arrange.
const MAX_CARDS: usize = 400;
const MAX_STAGES: usize = 40;
const MAX_LINK_LENGTH: usize = 4000;

pub type Point = (i32, i32);

#[derive(Default)]
pub struct Layout {
    pub size: Point,
    /// The top left corner of each card.
    pub cards: BTreeMap<usize, Point>,
    /// For each link, pairs of points. It curves within a pair, through the gap between two
    /// columns, and goes straight from one pair to the next.
    pub links: BTreeMap<usize, Vec<Point>>,
    /// Where each starts, its font size and its text.
    pub headings: Vec<(Point, i32, String)>,
    pub is_wall: bool,
}

/// All text is monospaced, so that its width is known without a font at hand.
pub fn text_width(columns: usize, font_size: i32) -> i32 {
    columns as i32 * font_size * 61 / 100
}

pub fn layout(diagram: &Diagram, card_width: i32) -> Layout {
    let cards = &diagram.cards;
    let mut joined = UnionFind::new(cards.len());
    for link in &diagram.links {
        joined.union(link.from, link.to);
    }
    let mut islands = BTreeMap::<_, Vec<usize>>::new();
    for (at, link) in diagram.links.iter().enumerate() {
        islands.entry(joined.find(link.from)).or_default().push(at);
    }
    let stages: BTreeSet<_> = cards.iter().map(|card| card.stage).gather();
    let spans =
        diagram.links.iter().map(|link| cards[link.to].stage.abs_diff(cards[link.from].stage));
    let length: usize = spans.map(|span| span.clamp(1, stages.len())).sum();
    let is_legible = islands.is_empty()
        || cards.len() <= MAX_CARDS && stages.len() <= MAX_STAGES && length <= MAX_LINK_LENGTH;

    let layered = |links: &Vec<usize>| layers(diagram, links, card_width);
    let parts: Option<Vec<_>> =
        is_legible.then(|| islands.values().map(layered).collect()).flatten();
    let Some(mut parts) = parts else { return wall(diagram, card_width) };
    parts.order_by_key(|part| -part.size.1);
    let alone = (0..cards.len()).filter(|&card| !islands.contains_key(&joined.find(card)));
    let alone: Vec<_> = alone.collect();
    let widths = parts.iter().map(|part| part.size.0);
    let width = widths.fold(pleasing_width(cards.len(), card_width), i32::max);
    parts.extend((!alone.is_empty()).then(|| grid(&alone, card_width, width, 0)));
    pack(parts, width)
}

/// The width at which this many cards, side by side, fill a landscape page.
fn pleasing_width(cards: usize, card_width: i32) -> i32 {
    let area = cards as f64 * f64::from((card_width + GAP) * (CARD_HEIGHT + GAP));
    ((area * 1.8).sqrt() as i32).max(3 * (card_width + GAP))
}

/// Arranges the cards that these links connect.
fn layers(diagram: &Diagram, links: &[usize], card_width: i32) -> Option<Layout> {
    let ends = |at: usize| [diagram.links[at].from, diagram.links[at].to];
    let cards: BTreeSet<_> = links.iter().flat_map(|&at| ends(at)).gather();
    let mut graph = Graph::new(GraphOptions { multigraph: true, compound: true, directed: true });
    graph.set_graph(GraphLabel {
        rankdir: RankDir::LR,
        nodesep: GAP.into(),
        edgesep: LINK_GAP.into(),
        // The more links, the steeper they climb, and the more room they need to stay apart.
        ranksep: (44 + links.len().min(150) * 2) as f64,
        ..GraphLabel::default()
    });
    for card in &cards {
        let (width, height) = (card_width.into(), CARD_HEIGHT.into());
        graph.set_node(card.to_string(), NodeLabel { width, height, ..NodeLabel::default() });
    }
    for &at in links {
        let weight = if diagram.links[at].kind == Kind::Order { 1.0 } else { 2.0 };
        let [from, to] = ends(at).map(|card| card.to_string());
        graph.set_edge_with_label(from, to, EdgeLabel { weight, ..EdgeLabel::default() });
    }
    dugong::layout(&mut graph).ok()?;

    // The middle of each card, and of each link's passage through a column on its way.
    let mut spots = BTreeMap::new();
    for &card in &cards {
        let node = graph.node(&card.to_string())?;
        spots.insert(Spot::Card(card), (node.x? as i32, node.y? as i32));
    }
    for &at in links {
        let [from, to] = ends(at).map(|card| card.to_string());
        let (_, bends) = graph.edge(&from, &to, None)?.points.split_last()?;
        // Bends alternate between gaps and columns. Only the latter must be kept, to avoid cards.
        for (step, bend) in bends.iter().step_by(2).skip(1).enumerate() {
            spots.insert(Spot::Passage(at, step), (bend.x as i32, bend.y as i32));
        }
    }
    if spots.values().any(|&(_, y)| y > MAX_LOOSE_HEIGHT) {
        close_gaps(&mut spots);
        spread(&mut spots);
    }

    let mut part = Layout::default();
    for card in cards {
        let (x, y) = spots[&Spot::Card(card)];
        part.cards.insert(card, (x - card_width / 2, y - CARD_HEIGHT / 2));
    }
    for &at in links {
        let [from, to] = ends(at).map(|card| spots[&Spot::Card(card)]);
        // A link that closes a cycle runs backwards, below the one that it answers.
        let (reach, drop) = if from.0 < to.0 { (card_width / 2, 0) } else { (-card_width / 2, 12) };
        let mut points = vec![(from.0 + reach, from.1 + drop)];
        for (_, &(x, y)) in spots.range(Spot::Passage(at, 0)..Spot::Passage(at + 1, 0)) {
            points.extend([(x - reach, y), (x + reach, y)]);
        }
        points.push((to.0 - reach, to.1 + drop));
        part.links.insert(at, points);
    }
    Some(trimmed(part, card_width))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spot {
    Card(usize),
    /// A link, and how many columns it has passed before.
    Passage(usize, usize),
}

/// Stacks what is in each column tightly, in the same order, around one middle line.
fn close_gaps(spots: &mut BTreeMap<Spot, Point>) {
    let height = |spot: &Spot| match spot {
        Spot::Card(_) => CARD_HEIGHT + GAP,
        Spot::Passage(..) => LINK_GAP,
    };
    let mut spots: Vec<_> = spots.iter_mut().map(|(spot, middle)| (middle, height(spot))).collect();
    spots.order_by(Ord::cmp);
    for column in spots.chunk_by_mut(|(a, _), (b, _)| a.0 == b.0) {
        let mut top = -column.iter().map(|(_, height)| height).sum::<i32>() / 2;
        for (middle, height) in column {
            middle.1 = top + *height / 2;
            top += *height;
        }
    }
}

/// Moves the columns of a tall picture apart until it is square, so that its links climb less
/// steeply and do not merge.
fn spread(spots: &mut BTreeMap<Spot, Point>) {
    let left = spots.values().map(|middle| middle.0).min().unwrap_or(0);
    let width = spots.values().map(|middle| middle.0 - left).fold(1, i32::max);
    let height = spots.values().map(|middle| 2 * middle.1).fold(0, i32::max);
    let factor = (f64::from(height) / f64::from(width)).clamp(1.0, 2.0);
    for middle in spots.values_mut() {
        middle.0 = left + (f64::from(middle.0 - left) * factor) as i32;
    }
}

/// Moves a part so that what is drawn of it starts at the top, and measures it.
fn trimmed(part: Layout, card_width: i32) -> Layout {
    let corners =
        part.cards.values().flat_map(|&(x, y)| [(x, y), (x + card_width, y + CARD_HEIGHT)]);
    let points: Vec<_> = corners.chain(part.links.values().flatten().copied()).collect();
    let top = points.iter().map(|point| point.1).min().unwrap_or(0);
    let size = points.iter().fold((0, 0), |size, &(x, y)| (x.max(size.0), (y - top).max(size.1)));
    let mut moved = Layout { size, ..Layout::default() };
    moved.place(part, (0, -top));
    moved
}

fn wall(diagram: &Diagram, card_width: i32) -> Layout {
    let mut stages = BTreeMap::<_, Vec<usize>>::new();
    for (at, card) in diagram.cards.iter().enumerate() {
        stages.entry(card.stage).or_default().push(at);
    }
    let width = pleasing_width(diagram.cards.len(), card_width);
    // A few headings can be large enough to read while the whole wall is in sight.
    let font_size = if stages.len() > MAX_STAGES { 13 } else { (width / 80).max(13) };
    let parts = stages.into_values().zip(1..).map(|(mut cards, number)| {
        cards.order_by_key(|&at| Reverse((diagram.cards[at].critical, diagram.cards[at].state)));
        let noun = if diagram.fold == Fold::Node { "node" } else { "group" };
        let heading = format!("Stage {number}: {}", count(cards.len(), noun));
        let mut part = grid(&cards, card_width, width, 2 * font_size);
        part.size.0 = part.size.0.max(text_width(heading.len() + 2, font_size));
        part.headings.push(((0, font_size * 4 / 3), font_size, heading));
        part
    });
    Layout { is_wall: true, ..pack(parts.collect(), width) }
}

fn grid(cards: &[usize], card_width: i32, width: i32, top: i32) -> Layout {
    let step = (card_width + GAP, CARD_HEIGHT + GAP);
    let columns = ((width + GAP) / step.0).clamp(1, cards.len() as i32);
    let corner = |at: i32| (at % columns * step.0, top + at / columns * step.1);
    Layout {
        size: (columns * step.0 - GAP, corner(cards.len() as i32 - 1).1 + CARD_HEIGHT),
        cards: cards.iter().copied().zip((0..).map(corner)).gather(),
        ..Layout::default()
    }
}

/// Sets parts side by side, in rows no wider than `width`.
fn pack(parts: Vec<Layout>, width: i32) -> Layout {
    let mut whole = Layout::default();
    let (mut x, mut y) = (0, 0);
    for part in parts {
        if x > 0 && x + part.size.0 > width {
            (x, y) = (0, whole.size.1 + PART_GAP);
        }
        let (right, bottom) = (x + part.size.0, y + part.size.1);
        whole.size = (whole.size.0.max(right), whole.size.1.max(bottom));
        whole.place(part, (x, y));
        x = right + PART_GAP;
    }
    whole
}

impl Layout {
    fn place(&mut self, part: Self, by: Point) {
        let moved = |(x, y): Point| (x + by.0, y + by.1);
        self.cards.extend(part.cards.into_iter().map(|(card, corner)| (card, moved(corner))));
        for (link, points) in part.links {
            self.links.insert(link, points.into_iter().map(moved).collect());
        }
        let headings = part.headings.into_iter();
        self.headings.extend(headings.map(|(start, size, text)| (moved(start), size, text)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::graph::model::sample;

    const WIDTH: i32 = 120;

    fn assert_tidy(diagram: &Diagram) -> Layout {
        let layout = layout(diagram, WIDTH);
        assert_eq!(layout.cards.len(), diagram.cards.len());
        assert_eq!(layout.links.len(), if layout.is_wall { 0 } else { diagram.links.len() });
        let corners: Vec<_> = layout.cards.values().copied().collect();
        for (at, &(x, y)) in corners.iter().enumerate() {
            assert!(x >= 0 && y >= 0);
            assert!(x + WIDTH <= layout.size.0 && y + CARD_HEIGHT <= layout.size.1);
            let apart = |&(a, b): &Point| (a - x).abs() >= WIDTH || (b - y).abs() >= CARD_HEIGHT;
            assert!(corners[..at].iter().all(apart), "cards overlap");
            for step in layout.links.values().flat_map(|points| points.windows(2)) {
                let [(x1, y1), (x2, y2)] = [step[0], step[1]];
                let beside = x1.max(x2) <= x || x1.min(x2) >= x + WIDTH;
                let past = y1.max(y2) < y || y1.min(y2) > y + CARD_HEIGHT;
                assert!(beside || past, "a link crosses a card");
            }
        }
        layout
    }

    #[test]
    fn no_card_meets_another_card_or_a_link() {
        let mut random = fastrand::Rng::with_seed(1);
        for nodes in (0..40).chain([120]) {
            let mut edges = Vec::new();
            for to in 1..nodes {
                for _ in 0..random.usize(..3) {
                    let kind = if random.bool() { Kind::Order } else { Kind::Dependency };
                    edges.push((random.usize(..to), to, kind));
                }
            }
            let model = sample(&vec![0; nodes], edges);
            for fold in [Fold::Node, Fold::Hook] {
                assert!(!assert_tidy(&Diagram::new(&model, fold)).is_wall);
            }
        }
    }

    #[test]
    fn a_very_long_chain_wraps_into_a_wall() {
        let model = sample(&[0; 3000], (1..3000).map(|to| (to - 1, to, Kind::Dependency)));
        let layout = assert_tidy(&Diagram::new(&model, Fold::Node));
        assert!(layout.is_wall && layout.size.0 < 10_000 && layout.size.1 < 10_000);
    }
}
