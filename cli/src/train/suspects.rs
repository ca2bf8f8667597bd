//! Rows that are probably slips: a label that is hardly used, or a message among symbols.

use crate::input::Log;
use crate::output::{count, tell};

/// The most of each kind that are reported.
const MOST_SHOWN: usize = 10;
/// A rare state has no more rows than this, and no more than a hundredth of the log.
const FEW_ROWS: usize = 5;

/// For each label, its number of rows.
fn label_counts(log: &Log) -> Vec<usize> {
    let mut counts = vec![0; log.labels.names.len()];
    log.row_labels.iter().flatten().for_each(|&label| counts[usize::from(label)] += 1);
    counts
}

pub fn show(log: &Log, mut findings: impl Iterator<Item = anyhow::Error>, thing: &str) {
    findings.by_ref().take(MOST_SHOWN).for_each(tell);
    if let more @ 1.. = findings.count() {
        tell(format_args!("{}: and {}", log.file, count(more, &format!("more {thing}"))));
    }
}

/// Reports the rows that have no label, and each state with very few, at its first.
pub fn report_labels(log: &Log, column: &str) {
    let labelled = log.row_labels.iter().flatten().count();
    if labelled < log.count() {
        tell(format_args!(
            "{labelled} of {} have a label. The others count for the states that suit them.",
            count(log.count(), "row")
        ));
    }
    let most = FEW_ROWS.min(labelled / 100);
    let rare = label_counts(log).into_iter().enumerate().filter(|&(_, rows)| rows <= most);
    let findings = rare.filter_map(|(label, rows)| {
        let first = log.row_labels.iter().position(|&other| other == Some(label as u16))?;
        let (name, rows) = (&log.labels.names[label], count(rows, "row"));
        let cause = format!("state {name:?} has only {rows} of {labelled}. Is it mistyped?");
        Some(log.fault_in(first, column, cause))
    });
    show(log, findings, "rare state");
}

/// Reports each rare symbol of several words among single ones, which may be a debug line.
pub fn report_stray_symbols(log: &Log) {
    // Beside other columns, a message is no row.
    let [symbols] = &log.symbols[..] else { return };
    let is_sentence = |symbol: usize| symbols.names[symbol].contains(' ');
    if !(0..symbols.names.len()).any(is_sentence) {
        return;
    }
    let has_sentence =
        |&row: &usize| !log.values[row].is_nan() && is_sentence(log.values[row] as usize);
    let most = log.count() / 20;
    let mut rows: Vec<usize> = (0..log.count()).filter(has_sentence).take(most + 1).collect();
    let (are_rare, mut seen) = (rows.len() <= most, std::collections::HashSet::new());
    rows.retain(|&row| are_rare && seen.insert(log.values[row] as usize));
    let findings = rows.into_iter().map(|row| {
        let name = &symbols.names[log.values[row] as usize];
        log.fault(
            row,
            format_args!("{name:?} was learnt as a symbol. If it is a message, remove it"),
        )
    });
    show(log, findings, "such symbol");
}
