//! Lays a labelled log out in folds, each of which has every label and changes between them.

use crate::data::{DataSet, Sequence};
use crate::train::held_out::share_out;
use crate::train::timing::Timing;
use std::ops::Range;

/// Where a log does not show how long its labels last, they are taken to last at most so many rows.
const UNKNOWN_VISIT: usize = 256;
/// A log is thinned by stretches of at least so many visits for each label, if that leaves so many stretches.
const VISITS_EACH: usize = 4;
const FEWEST_STRETCHES: f64 = 12.0;

#[derive(Clone, Copy)]
pub struct Layout {
    pub folds: usize,
    /// A longer log is thinned.
    pub most_rows: usize,
}

pub struct Folded {
    pub data: DataSet,
    /// The numbers of each fold's sequences.
    pub folds: Vec<Range<usize>>,
    /// Whether its visits are the log's own, or else pieces of those that have been joined.
    pub has_visits: bool,
}

/// Rows that are to be one sequence.
type Pieces = Vec<Range<usize>>;

fn sequence(rows: Range<usize>) -> Sequence {
    Sequence { name: String::new(), class: None, rows }
}

/// Adds a sequence of a log's rows.
fn append(data: &mut DataSet, log: &DataSet, pieces: impl IntoIterator<Item = Range<usize>>) {
    let first = data.rows();
    for rows in pieces {
        data.values.extend(log.slice(&rows));
        data.row_labels.extend(&log.row_labels[rows]);
    }
    data.sequences.extend((first < data.rows()).then(|| sequence(first..data.rows())));
}

/// The runs of rows in a sequence that have one label, or none.
fn runs(log: &DataSet, rows: &Range<usize>) -> Pieces {
    let lengths = log.row_labels[rows.clone()].chunk_by(|a, b| a == b).map(<[_]>::len);
    lengths.scan(rows.start, |end, len| Some(std::mem::replace(end, *end + len)..*end)).collect()
}

/// About a share of a log: stretches of whole visits that are spread evenly, or if those are few the start of each visit.
fn thinned(log: &DataSet, share: f64) -> Folded {
    let each = Vec::from_iter(log.sequences.iter().map(|own| runs(log, &own.rows)));
    let stretches = Vec::from_iter(
        each.iter().flat_map(|runs| runs.chunks(VISITS_EACH * log.labels.names.len())),
    );
    let are_many = |own: &&&[Range<usize>]| own.len() > 1;
    let has_visits = share * stretches.iter().filter(are_many).count() as f64 >= FEWEST_STRETCHES;
    let (mut data, kept) = (log.head(), |count: usize| (share * count as f64).ceil() as usize);
    if has_visits {
        let each = stretches.iter().enumerate().filter(|&(index, _)| kept(index + 1) > kept(index));
        each.for_each(|(_, runs)| append(&mut data, log, runs.iter().cloned()));
    } else {
        let start = |rows: &Range<usize>| rows.start..rows.start + kept(rows.len());
        each.iter().for_each(|runs| append(&mut data, log, runs.iter().map(start)));
    }
    Folded { data, folds: Vec::new(), has_visits }
}

/// Whole sequences or long stretches for each fold, if each has changes of label, and the others have every label.
fn stretches(log: &DataSet, count: usize) -> Option<Vec<Vec<Pieces>>> {
    let suits = |folds: &Vec<Vec<Sequence>>| {
        let timings = Vec::from_iter(folds.iter().map(|own| Timing::new(log, own)));
        let is_shared =
            |label| timings.iter().filter(|own| own.visits(label).next().is_some()).count() > 1;
        timings.iter().all(|own| own.changes() > 0) && (0..log.labels.names.len()).all(is_shared)
    };
    let folds = [false, true]
        .map(|is_cut| share_out(&log.sequences, count, &[is_cut]))
        .into_iter()
        .find(suits)?;
    Some(
        folds
            .into_iter()
            .map(|fold| fold.into_iter().map(|own| vec![own.rows]).collect())
            .collect(),
    )
}

/// Shares each label's visits among the folds, in pieces if they are few. A fold takes the labels in turn.
fn joined(log: &DataSet, count: usize) -> Vec<Vec<Pieces>> {
    let (timing, mut folds) = (Timing::new(log, &log.sequences), vec![Vec::new(); count]);
    for label in 0..log.labels.names.len() {
        let visits = Vec::from_iter(timing.visits(label).map(sequence));
        for (fold, own) in folds.iter_mut().zip(share_out(&visits, count, &[visits.len() < count]))
        {
            let pieces = own.iter().flat_map(|own| {
                own.pieces(own.rows.len().div_ceil(own.rows.len().div_ceil(UNKNOWN_VISIT)))
            });
            fold.extend(pieces.map(|own| own.rows).enumerate());
        }
    }
    folds.iter_mut().for_each(|fold| fold.sort_by_key(|(turn, _)| *turn));
    folds.into_iter().map(|fold| vec![fold.into_iter().map(|(_, rows)| rows).collect()]).collect()
}

pub fn fold(log: &DataSet, Layout { folds: count, most_rows }: Layout) -> Folded {
    let thinned =
        (log.rows() > most_rows).then(|| thinned(log, most_rows as f64 / log.rows() as f64));
    let (log, is_whole) = thinned.as_ref().map_or((log, true), |own| (&own.data, own.has_visits));
    let natural = stretches(log, count);
    let mut all =
        Folded { data: log.head(), folds: Vec::new(), has_visits: is_whole && natural.is_some() };
    for fold in natural.unwrap_or_else(|| joined(log, count)) {
        let before = all.data.sequences.len();
        fold.into_iter().for_each(|pieces| append(&mut all.data, log, pieces));
        all.folds.push(before..all.data.sequences.len());
    }
    all
}
