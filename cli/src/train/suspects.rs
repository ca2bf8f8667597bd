//! Rows that are probably slips: a label that is hardly used, or a reading far from all the others.

use crate::input::Log;
use crate::output::{count, tell};

/// The most of each kind that are reported.
const MOST_SHOWN: usize = 10;
/// A rare state has no more rows than this, and no more than a hundredth of the log.
const FEW_ROWS: usize = 5;
/// The usual range of a column is found from about this many rows.
const MOST_SAMPLED: usize = 100_000;
/// With fewer readings there is no telling what is usual.
const LEAST_READINGS: usize = 20;
/// What loggers write, with either sign, when a sensor fails. 32767 is more often a clipped reading.
const ERROR_CODES: [f32; 7] = [127.0, 999.0, 999.9, 9999.0, 99999.0, 999_999.0, 65535.0];

/// For each label, its number of rows.
fn label_counts(log: &Log) -> Vec<usize> {
    let mut counts = vec![0; log.labels.names.len()];
    log.row_labels.iter().flatten().for_each(|&label| counts[usize::from(label)] += 1);
    counts
}

fn show(log: &Log, mut findings: impl Iterator<Item = anyhow::Error>, thing: &str) {
    findings.by_ref().take(MOST_SHOWN).for_each(tell);
    if let more @ 1.. = findings.count() {
        tell(format_args!("{}: and {}", log.file, count(more, &format!("more {thing}"))));
    }
}

/// Reports each state with very few rows, at its first.
pub fn report_rare_states(log: &Log, column: &str) {
    let most = FEW_ROWS.min(log.count() / 100);
    let rare = label_counts(log).into_iter().enumerate().filter(|&(_, rows)| rows <= most);
    let findings = rare.filter_map(|(label, rows)| {
        let first = log.row_labels.iter().position(|&other| other == Some(label as u16))?;
        let (name, rows) = (&log.labels.names[label], count(rows, "row"));
        let cause = format!("state {name:?} has only {rows} of {}. Is it mistyped?", log.count());
        Some(log.fault_in(first, column, cause))
    });
    show(log, findings, "rare state");
}

/// Reports each rare symbol of several words among single ones, which may be a debug line.
pub fn report_stray_symbols(log: &Log) {
    let is_sentence = |symbol: usize| log.symbols.names[symbol].contains(' ');
    if !(0..log.symbols.names.len()).any(is_sentence) {
        return;
    }
    let has_sentence =
        |&row: &usize| !log.values[row].is_nan() && is_sentence(log.values[row] as usize);
    let most = log.count() / 20;
    let mut rows: Vec<usize> = (0..log.count()).filter(has_sentence).take(most + 1).collect();
    let (are_rare, mut seen) = (rows.len() <= most, std::collections::HashSet::new());
    rows.retain(|&row| are_rare && seen.insert(log.values[row] as usize));
    let findings = rows.into_iter().map(|row| {
        let name = &log.symbols.names[log.values[row] as usize];
        log.fault(
            row,
            format_args!("{name:?} was learnt as a symbol. If it is a message, remove it"),
        )
    });
    show(log, findings, "such symbol");
}

/// The rows whose reading in a column lies far outside the range of the middle 98%, and that range.
fn wild_rows(log: &Log, column: usize, labelled: &[usize]) -> Option<(Vec<usize>, f32, f32)> {
    let values = || log.values[column..].iter().copied().step_by(log.columns.len());
    let mut sample: Vec<f32> = (values().step_by(log.count().div_ceil(MOST_SAMPLED)))
        .filter(|value| !value.is_nan())
        .collect();
    let last = (sample.len() >= LEAST_READINGS).then(|| sample.len() - 1)?;
    let tail = sample.len().div_ceil(100);
    let [low, high] =
        [tail, last - tail].map(|rank| *sample.select_nth_unstable_by(rank, f32::total_cmp).1);
    let is_wild = |value: f32| {
        let (beyond, width) = ((value - high).max(low - value), high - low);
        // A flag that is seldom set has a range of no width.
        beyond > width / 4.0
            && (ERROR_CODES.contains(&value.abs()) || (width > 0.0 && beyond > 3.0 * width))
    };
    let mut rows: Vec<usize> =
        values().enumerate().filter_map(|(row, value)| is_wild(value).then_some(row)).collect();
    // A brief state may have all its readings out there.
    let label = |row: usize| log.row_labels.get(row).copied().flatten().map(usize::from);
    let mut wild = vec![0; labelled.len()];
    rows.iter().filter_map(|&row| label(row)).for_each(|label| wild[label] += 1);
    rows.retain(|&row| label(row).is_none_or(|label| 2 * wild[label] <= labelled[label].max(2)));
    (!rows.is_empty()).then_some((rows, low, high))
}

/// Reports the first wild reading of each column. Returns whether there was any.
pub fn report_wild_readings(log: &Log) -> bool {
    let (labelled, width) = (label_counts(log), log.columns.len());
    let finding = |column: usize| {
        let (rows, low, high) = wild_rows(log, column, &labelled)?;
        let others = match rows.len() {
            1 => String::new(),
            all => format!(" (the first of {all})"),
        };
        let cause = format!(
            "{} is a wild reading{others}: most are from {low} to {high}. If it is an error, it distorts the model: write NA there, and train again",
            log.values[rows[0] * width + column]
        );
        Some(log.fault_in(rows[0], &log.columns[column], cause))
    };
    let findings: Vec<_> = (0..width).filter_map(finding).collect();
    let any = !findings.is_empty();
    show(log, findings.into_iter(), "such column");
    any
}
