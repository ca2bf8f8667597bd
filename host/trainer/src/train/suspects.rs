//! Rows that are probably slips: a label that is hardly used, or a message among symbols.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::text::count;
use std::collections::HashSet;

/// The most of each kind that are reported.
const MOST_SHOWN: usize = 10;
/// A rare state has no more rows than this, and no more than a hundredth of the log.
const FEW_ROWS: usize = 5;

/// The first few of some findings, each of which is a `thing`, and how many more there are.
pub fn first_few(mut all: impl Iterator<Item = Finding>, thing: &str) -> Vec<Finding> {
    let mut shown = Vec::from_iter(all.by_ref().take(MOST_SHOWN));
    if let more @ 1.. = all.count() {
        shown.push(Finding::of_data(format_args!("and {}", count(more, &format!("more {thing}")))));
    }
    shown
}

/// It says too whether rows without a label were `ignored`.
pub fn slips(data: &DataSet, ignored: bool) -> Vec<Finding> {
    let of_labels = data.label_column.as_ref().map(|column| rare_labels(data, column, ignored));
    [of_labels.unwrap_or_default(), stray_symbols(data)].concat()
}

/// The rows that have no label, and each state with very few, at its first.
fn rare_labels(data: &DataSet, column: &str, ignored: bool) -> Vec<Finding> {
    let mut counts = vec![0; data.labels.names.len()];
    data.row_labels.iter().flatten().for_each(|&label| counts[usize::from(label)] += 1);
    let labelled: usize = counts.iter().sum();
    let unlabelled = (labelled < data.rows()).then(|| {
        let rows = count(data.rows(), "row");
        let fate =
            if ignored { "were left out" } else { "were used too, with their states inferred" };
        Finding::general(format_args!("{labelled} of {rows} have a label. The others {fate}."))
    });
    let most = FEW_ROWS.min(labelled / 100);
    let rare = counts.into_iter().enumerate().filter(|&(_, rows)| rows <= most);
    let findings = rare.filter_map(|(label, rows)| {
        let first = data.row_labels.iter().position(|&other| other == Some(label as u16))?;
        let (name, rows) = (&data.labels.names[label], count(rows, "row"));
        let cause = format!("state {name:?} has only {rows} of {labelled}. Is it mistyped?");
        Some(Finding::in_cell(first, column, cause))
    });
    unlabelled.into_iter().chain(first_few(findings, "rare state")).collect()
}

/// Each rare symbol of several words among single ones, which may be a debug line.
fn stray_symbols(data: &DataSet) -> Vec<Finding> {
    // Beside other columns, a message is no row.
    let [symbols] = &data.symbols[..] else { return Vec::new() };
    let is_sentence = |symbol: usize| symbols.names[symbol].contains(' ');
    if !(0..symbols.names.len()).any(is_sentence) {
        return Vec::new();
    }
    let has_sentence =
        |&row: &usize| !data.values[row].is_nan() && is_sentence(data.values[row] as usize);
    let most = data.rows() / 20;
    let mut rows: Vec<usize> = (0..data.rows()).filter(has_sentence).take(most + 1).collect();
    let (are_rare, mut seen) = (rows.len() <= most, HashSet::new());
    rows.retain(|&row| are_rare && seen.insert(data.values[row] as usize));
    let findings = rows.into_iter().map(|row| {
        let name = &symbols.names[data.values[row] as usize];
        data.finding(
            row,
            format_args!(
                "{name:?} was learnt as a symbol. If it is a debug message, remove it from the log"
            ),
        )
    });
    first_few(findings, "such symbol")
}
