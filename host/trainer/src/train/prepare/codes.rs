//! Error codes, such as −999 or 65535, among a sensor's readings.
//!
//! A code is rare, lies far from the readings, and has no spread. A real level, however rare and far
//! away, jitters as the rest of its column does.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::text::{count, some_of};
use rayon::prelude::*;
use std::collections::HashMap;

/// A code takes at most this share of its column: 5%, and some slack for chance.
const MOST: f64 = 0.06;
/// With fewer readings there is no telling what is usual. So many neighbours also show their spacing.
const FEW: usize = 20;

/// Whether loggers are known to write this when a sensor fails: nines, or the end of an integer's range.
fn is_well_known(value: f32) -> bool {
    const NINES: [f32; 12] = [
        99.0,
        99.9,
        99.99,
        999.0,
        999.9,
        999.99,
        9999.0,
        9999.9,
        99999.0,
        999_999.0,
        9_999_999.0,
        1e9,
    ];
    let is_power = |size: f32| size >= 128.0 && size.log2().round().exp2() == size;
    let size = value.abs();
    NINES.contains(&size)
        || is_power(size + 1.0)
        || (value < 0.0 && is_power(size))
        || value == -1.0
}

/// A column's different values in order, each with its number of rows.
type Tally = [(f32, usize)];

fn tally(values: impl Iterator<Item = f32>) -> Vec<(f32, usize)> {
    let mut values: Vec<f32> = values.filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f32::total_cmp);
    values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect()
}

/// The value at which so many rows have been passed.
fn after<'t>(tally: impl Iterator<Item = &'t (f32, usize)>, mut rows: usize) -> Option<f32> {
    let more = |&&(_, own): &&(f32, usize)| {
        let left = rows;
        rows = rows.saturating_sub(own);
        left > 0
    };
    tally.take_while(more).last().map(|&(value, _)| value)
}

/// Whether at most one other value lies within a tenth of `distance` of it.
fn has_no_spread(all: &Tally, value: f32, distance: f32) -> bool {
    let below = |limit: f32| all.partition_point(|&(other, _)| other < limit);
    below(value + 0.1 * distance) - below(value - 0.1 * distance) <= 2
}

/// Whether a well-known code stands clear of the `rest` on each side, by several times their spacing.
fn stands_clear(value: f32, all: &Tally, rest: &Tally) -> bool {
    let Some(step) = rest.windows(2).map(|pair| pair[1].0 - pair[0].0).reduce(f32::min) else {
        // Beside a constant, a small one is as likely a switch's other level.
        return !(-1.0..9999.0).contains(&value);
    };
    let (below, above) = rest.split_at(rest.partition_point(|&(other, _)| other < value));
    // In a column that is never negative, the sign says much.
    let times = if value < -1.0 && rest[0].0 >= 0.0 { 1.0 } else { 4.0 };
    let sides =
        [(below.last(), after(below.iter().rev(), FEW)), (above.first(), after(above.iter(), FEW))];
    sides.into_iter().all(|side| {
        let (Some(&(nearest, _)), Some(further)) = side else { return true };
        let gap = (value - nearest).abs();
        gap > times * (further - nearest).abs().max(2.0 * step) && has_no_spread(all, value, gap)
    })
}

/// The lone values that lie over three times the span of the others beyond them.
fn far_out(rest: &Tally, rare: usize) -> Vec<f32> {
    let ends = [after(rest.iter(), rare + 1), after(rest.iter().rev(), rare + 1)];
    let [Some(low), Some(high)] = ends else { return Vec::new() };
    let (first, last) =
        (rest.partition_point(|own| own.0 < low), rest.partition_point(|own| own.0 <= high));
    if first >= last {
        return Vec::new();
    }
    // A column of a few levels shows no jitter to go by, but a level comes more than once.
    let is_lone =
        |(value, rows), gap| (rest.len() >= 8 || rows == 1) && has_no_spread(rest, value, gap);
    let mut found = Vec::new();
    let tails = [Vec::from_iter(rest[..first].iter().rev()), Vec::from_iter(&rest[last..])];
    for (mut edge, tail) in [low, high].into_iter().zip(tails) {
        let mut span = high - low;
        for &(value, rows) in tail {
            match (value - edge).abs() {
                gap if gap <= 3.0 * span || span == 0.0 => (edge, span) = (value, span + gap),
                gap if is_lone((value, rows), gap) => found.push(value),
                gap => (edge, span) = (value, span + gap),
            }
        }
    }
    found
}

/// A column's codes, and the well-known ones that are too common to be taken for such.
fn suspects(all: &Tally) -> (Vec<f32>, Vec<f32>) {
    let rows: usize = all.iter().map(|own| own.1).sum();
    let rare = (MOST * rows as f64) as usize;
    let (known, rest): (Vec<(f32, usize)>, Vec<_>) =
        all.iter().partition(|own| is_well_known(own.0));
    if rows < FEW || rest.is_empty() {
        return Default::default();
    }
    let clear = known.into_iter().filter(|own| stands_clear(own.0, all, &rest));
    let (codes, common): (Vec<_>, Vec<_>) = clear.partition(|own| own.1 <= rare);
    let mut codes: Vec<f32> = codes.into_iter().map(|own| own.0).collect();
    let others = Vec::from_iter(all.iter().filter(|own| !codes.contains(&own.0)).copied());
    codes.extend(far_out(&others, rare));
    codes.sort_by(f32::total_cmp);
    (codes, common.into_iter().map(|own| own.0).filter(|value| value.abs() >= 999.0).collect())
}

/// The rows of one column that hold a code.
fn faulty_rows(
    data: &DataSet,
    column: usize,
    (codes, common): (Vec<f32>, Vec<f32>),
    findings: &mut Vec<Finding>,
) -> Vec<usize> {
    let values = || data.column(column);

    for code in common {
        findings.push(Finding::of_data(format_args!("{code} is over 5% of column {:?}, so it is learnt as a reading. If it is an error code, say --missing={code}", data.columns[column])));
    }
    let is_code = |value: f32| codes.binary_search_by(|code| code.total_cmp(&value)).is_ok();
    let mut rows: Vec<usize> =
        values().enumerate().filter_map(|(row, value)| is_code(value).then_some(row)).collect();

    // A machine that is off reads exactly 0, for longer than a dropout does.
    let is_zero = |&row: &usize| data.values[row * data.columns.len() + column] == 0.0;
    let zeros: Vec<usize> = rows.iter().copied().filter(is_zero).collect();
    if zeros.len() >= 3 * zeros.chunk_by(|a, b| a + 1 == *b).count() {
        rows.retain(|row| !is_zero(row));
    }

    // A labelled state may have most of its readings out there.
    let label = |row: usize| data.row_labels.get(row).copied().flatten();
    let mut balance = HashMap::<_, isize>::new();
    rows.iter()
        .filter_map(|&row| label(row))
        .for_each(|label| *balance.entry(label).or_default() += 2);
    for label in data.row_labels.iter().flatten().take_while(|_| !rows.is_empty()) {
        balance.entry(*label).and_modify(|balance| *balance -= 1);
    }
    rows.retain(|&row| label(row).is_none_or(|label| balance[&label] <= 1));
    rows
}

/// Empties the cells that hold error codes, and says so. Returns each column's codes.
pub fn leave_out(data: &mut DataSet, findings: &mut Vec<Finding>) -> Vec<Vec<f32>> {
    let width = data.columns.len();
    let of_numbers = |column: usize| match data.symbols[column].names[..] {
        [] => suspects(&tally(data.column(column))),
        _ => Default::default(),
    };
    let each: Vec<_> = (0..width).into_par_iter().map(of_numbers).collect();
    let clean = |(column, suspects): (usize, _)| {
        let rows = faulty_rows(data, column, suspects, findings);
        let empty =
            |row: &usize| std::mem::replace(&mut data.values[row * width + column], f32::NAN);
        let codes: Vec<f32> = tally(rows.iter().map(empty)).into_iter().map(|own| own.0).collect();
        if let Some(&first) = rows.first() {
            let cause = format!(
                "left out {} as an error code, in {} from here on. To keep every value, say --missing none",
                some_of(&Vec::from_iter(codes.iter().map(f32::to_string))),
                count(rows.len(), "row"),
            );
            findings.push(Finding::in_cell(first, &data.columns[column], cause));
        }
        codes
    };
    each.into_iter().enumerate().map(clean).collect()
}
