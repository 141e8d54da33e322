//! The tree for a terminal: each node above the nodes that it waits for.

use std::collections::VecDeque;

use console::{Style, measure_text_width as width_of, pad_str, style};

use super::diagram::{Card, Diagram, Fold, Link};
use super::model::{Kind, State};
use crate::report::last_run;
use crate::report::observed::Observed;
use crate::report::text::{count, shorten};
use crate::sorted::Sort;

/// A branch that would go deeper starts again at the margin.
const MAX_DEPTH: usize = 7;
/// In rows: more than anyone reads.
const LONG: usize = 150;

struct Row<'a> {
    branch: String,
    /// The lines that pass on to the row below.
    trunk: String,
    card: &'a Card,
    /// `↑` or `↓` if the node is shown in full elsewhere.
    elsewhere: Option<char>,
}

/// Lines of at most `width` columns, as long as that leaves room for a name.
pub fn tree(diagram: &Diagram, width: usize) -> String {
    let rows = rows(diagram);
    let name = |card: &Card| match diagram.fold {
        Fold::Node => card.id.clone(),
        _ => format!("{} ×{}", card.id, card.members.len()),
    };
    let status_width = diagram.cards.iter().map(|card| card.status().len()).max().unwrap_or(0);
    let time_width = diagram.cards.iter().map(|card| card.time().len()).max().unwrap_or(0);
    let room = width.saturating_sub(status_width + time_width + 5);
    let lengths = rows.iter().map(|row| width_of(&row.branch) + 2 + width_of(&name(row.card)));
    let column = lengths.max().unwrap_or(0).min(room);

    let mut text = String::new();
    for row in &rows {
        let (card, (mark, colour)) = (row.card, look(row.card.state));
        let name = shorten(&name(card), width.saturating_sub(width_of(&row.branch) + 2).max(16));
        let branch = style(&row.branch).dim();
        if let Some(arrow) = row.elsewhere {
            text += &format!("{branch}{}\n", style(format!("{arrow} {name}")).dim());
            continue;
        }
        let name = if card.critical { style(name).bold() } else { style(name) };
        let mut left = format!("{branch}{} {name}", colour.apply_to(mark));
        if width_of(&left) > column {
            text += &format!("{left}\n");
            left = style(&row.trunk).dim().to_string();
        }
        let line = format!(
            "{}  {:status_width$} {:>time_width$} {}",
            pad_str(&left, column, console::Alignment::Left, None),
            colour.apply_to(card.status()),
            card.time(),
            if card.critical { style("◆").magenta().to_string() } else { String::new() },
        );
        text += &with_remarks(line.trim_end(), &remarks(diagram, card), &row.trunk, width);
    }
    text + &footer(diagram, &rows, width)
}

/// What sets a node's last run apart. A group has too many to tell.
fn remarks(diagram: &Diagram, card: &Card) -> String {
    let node = &diagram.model.nodes[card.members[0]];
    let observed = node.observed.as_ref().and_then(Observed::remark);
    let all = last_run::ending(&node.last_run).into_iter().chain(observed);
    if diagram.fold == Fold::Node { all.collect::<Vec<_>>().join("; ") } else { String::new() }
}

/// The remarks go after the line if they fit, and else below it.
fn with_remarks(line: &str, remarks: &str, trunk: &str, width: usize) -> String {
    if remarks.is_empty() {
        return format!("{line}\n");
    }
    if width_of(line) + 2 + width_of(remarks) <= width {
        return format!("{line}  {}\n", style(remarks).dim());
    }
    let remarks = shorten(remarks, width.saturating_sub(width_of(trunk) + 2).max(16));
    format!("{line}\n{}\n", style(format!("{trunk}  {remarks}")).dim())
}

fn look(state: State) -> (char, Style) {
    match state {
        State::Skipped => ('○', Style::new().dim()),
        State::Cached => ('✓', Style::new().green()),
        State::WouldRun => ('●', Style::new().yellow()),
        State::Blocked => ('⊘', Style::new().red().dim()),
        State::Failed => ('✗', Style::new().red()),
    }
}

fn rows<'a>(diagram: &'a Diagram) -> Vec<Row<'a>> {
    let cards = &diagram.cards;
    let mut needs: Vec<Vec<&Link>> = vec![Vec::new(); cards.len()];
    let mut is_needed = vec![false; cards.len()];
    for link in &diagram.links {
        needs[link.to].push(link);
        is_needed[link.from] = true;
    }
    // The critical path comes first, so that it reads straight down.
    needs.iter_mut().for_each(|links| links.order_by_key(|link| (!link.critical, link.kind)));
    // Groups in a cycle are all needed, so any card may have to start a tree.
    let mut roots: Vec<_> = (0..cards.len()).collect();
    roots.order_by_key(|&card| (is_needed[card], !cards[card].critical));
    let mut roots = VecDeque::from(roots);

    let mut shown = vec![false; cards.len()];
    let mut rows = Vec::new();
    while let Some(root) = roots.pop_front() {
        if shown[root] {
            continue;
        }
        let mut pending = vec![(root, 0, String::new(), String::new())];
        while let Some((card, depth, branch, mut trunk)) = pending.pop() {
            let mut elsewhere = None;
            if shown[card] {
                elsewhere = Some('↑');
            } else if depth == MAX_DEPTH && !needs[card].is_empty() {
                elsewhere = Some('↓');
                roots.push_front(card);
            } else {
                shown[card] = true;
                for (from_last, link) in needs[card].iter().rev().enumerate() {
                    let (fork, rest) = if from_last == 0 { ('└', ' ') } else { ('├', '│') };
                    let line = if link.kind == Kind::Order { '┄' } else { '─' };
                    let (branch, below) =
                        (format!("{trunk}{fork}{line} "), format!("{trunk}{rest}  "));
                    pending.push((link.from, depth + 1, branch, below));
                }
                trunk.extend((!needs[card].is_empty()).then_some('│'));
            }
            rows.push(Row { branch, trunk, card: &cards[card], elsewhere });
        }
    }
    rows
}

/// The totals, and a key to the signs that were used.
fn footer(diagram: &Diagram, rows: &[Row], width: usize) -> String {
    let nodes = count(diagram.model.nodes.len(), "node");
    if rows.is_empty() {
        return format!("{nodes}\n");
    }
    let totals = diagram.totals().map(|(state, words)| look(state).1.apply_to(words).to_string());
    let mut totals: Vec<_> = totals.collect();
    totals[0].insert_str(0, &format!("{nodes}: "));
    let totals = wrap(totals, ", ", width).join("\n");
    let points = |arrow| rows.iter().any(|row| row.elsewhere == Some(arrow));
    let signs = [
        (diagram.has(Kind::Dependency), "─ needs"),
        (diagram.has(Kind::Order), "┄ runs after"),
        (points('↑'), "↑ see above"),
        (points('↓'), "↓ see below"),
    ];
    let signs = signs.into_iter().filter(|(used, _)| *used).map(|(_, words)| words.to_owned());
    let critical = diagram.critical_words().map(|words| format!("◆ {words}"));
    let mut lines = wrap(signs.chain(critical), "  ", width);
    if diagram.fold == Fold::Node && rows.len() > LONG {
        lines.push("For less: a target, --hooks or -o graph.html".into());
    }
    let key: String = lines.iter().map(|line| format!("{}\n", style(line).dim())).collect();
    format!("\n{totals}\n{key}")
}

/// As many whole parts on each line as fit.
fn wrap(parts: impl IntoIterator<Item = String>, separator: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        match lines.last_mut() {
            Some(line) if width_of(line) + separator.len() + width_of(&part) <= width => {
                *line += &format!("{separator}{part}");
            }
            _ => lines.push(part),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::graph::model::sample;

    fn lines(diagram: &Diagram, width: usize) -> Vec<String> {
        console::strip_ansi_codes(&tree(diagram, width)).lines().map(str::to_owned).collect()
    }

    #[test]
    fn a_long_chain_shows_each_node_once_within_the_width() {
        let model = sample(&[1; 3000], (1..3000).map(|to| (to - 1, to, Kind::Dependency)));
        for width in [80, 48] {
            let lines = lines(&Diagram::new(&model, Fold::Node), width);
            assert_eq!(lines.iter().filter(|line| line.contains('●')).count(), 3000);
            assert!(lines.iter().all(|line| width_of(line) <= width));
        }
    }

    #[test]
    fn hooks_that_need_each_other_are_all_shown() {
        let model = sample(&[0; 4], (1..4).map(|to| (to - 1, to, Kind::Dependency)));
        let lines = lines(&Diagram::new(&model, Fold::Hook), 80);
        let expected = [
            "● p/h0 ×2           would run  ◆",
            "└─ ● p/h2 ×1        would run  ◆",
            "   └─ ● p/h1 ×1     would run  ◆",
            "      └─ ↑ p/h0 ×2",
        ];
        assert_eq!(lines[..4], expected);
    }
}
