//! Error codes, such as −999 or 65535, among a sensor's readings.
//!
//! A code stands alone: it lies apart from the readings, and does not jitter as they do. Such a value is still a
//! reading if it is what a labelled state or a class mostly reads, or without a label if the sensor rests there.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::kinds::Range;
use crate::text::{count, some_of};
use crate::train::sentinels::{is_failure, is_full_scale, is_well_known, plausible};
use rayon::prelude::*;
use std::{collections::HashMap, iter::repeat_n};

/// With fewer readings there is no telling what is usual. So many neighbours also show their spacing.
const FEW: usize = 20;
/// A value lasts if its runs are so many times as long as by chance, or the second number if it is well known.
const LASTING: [f32; 2] = [1.5, 3.0];
/// One that lasts for this share of a log, or comes back so many times, is no accident.
const COMMON: f32 = 0.06;
const RECURRING: usize = 3;

/// One of a column's values, and its number of rows.
#[derive(Clone, Copy)]
struct Level {
    value: f32,
    rows: usize,
}

/// The different values, in order.
fn levels(values: impl Iterator<Item = f32>) -> Vec<Level> {
    let mut values: Vec<f32> = values.filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f32::total_cmp);
    values.chunk_by(|a, b| a == b).map(|run| Level { value: run[0], rows: run.len() }).collect()
}

/// The value at which so many rows have been passed, or else the last.
fn after<'a>(levels: impl Iterator<Item = &'a Level>, mut rows: usize) -> Option<f32> {
    let is_needed = |own: &&Level| {
        let left = rows;
        rows = left.saturating_sub(own.rows);
        left > 0
    };
    levels.take_while(is_needed).last().map(|own| own.value)
}

/// Whether at most one other value lies within a tenth of `distance` of it.
fn has_no_spread(all: &[Level], value: f32, distance: f32) -> bool {
    let below = |limit: f32| all.partition_point(|own| own.value < limit);
    below(value + 0.1 * distance) - below(value - 0.1 * distance) <= 2
}

/// Whether a value stands clear of the `rest` on each side, by several times their spacing.
fn stands_clear(value: f32, all: &[Level], rest: &[Level]) -> bool {
    let place = rest.partition_point(|own| own.value < value);
    let (below, above) = rest.split_at(place);
    let steps =
        |near: &[Level]| Vec::from_iter(near.windows(2).map(|own| own[1].value - own[0].value));
    let near = [&below[place.saturating_sub(FEW)..], &above[..FEW.min(above.len())]];
    let mut steps = near.map(steps).concat();
    steps.sort_by(f32::total_cmp);
    // The widest few may lie between levels.
    let Some(&step) = steps.get(steps.len().saturating_sub(1) * 9 / 10) else {
        // Beside a constant, a small one is as likely a switch's other level.
        return rest.len() == 1 && !(-1.0..9999.0).contains(&value);
    };
    // In a column that is never negative, the sign says much.
    let times = if value < -1.0 && rest[0].value >= 0.0 { 1.0 } else { 4.0 };
    let sides =
        [(below.last(), after(below.iter().rev(), FEW)), (above.first(), after(above.iter(), FEW))];
    sides.into_iter().all(|side| {
        let (Some(nearest), Some(further)) = side else { return true };
        let (gap, spread) = ((value - nearest.value).abs(), (further - nearest.value).abs());
        gap > times * spread.max(2.0 * step) && has_no_spread(all, value, gap)
    })
}

/// The lone values that lie over three times the span of the others beyond them.
fn far_out(rest: &[Level]) -> Vec<f32> {
    let quarter = rest.iter().map(|own| own.rows).sum::<usize>() / 4 + 1;
    let ends = [after(rest.iter(), quarter), after(rest.iter().rev(), quarter)];
    let [Some(low), Some(high)] = ends else { return Vec::new() };
    let below = Vec::from_iter(rest.iter().rev().filter(|own| own.value < low));
    let above = Vec::from_iter(rest.iter().filter(|own| own.value > high));
    let (mut found, mut span) = (Vec::new(), high - low);
    // The second round knows how far the readings reach on both sides.
    for _ in 0..2 {
        found.clear();
        let mut edges = [low, high];
        for (side, tail) in [&below, &above].into_iter().enumerate() {
            for &&Level { value, rows } in tail {
                let gap = (value - edges[side]).abs();
                // A column of a few levels shows no jitter to go by, but a level comes more than once.
                let is_lone = || (rest.len() >= 8 || rows == 1) && has_no_spread(rest, value, gap);
                if gap > 3.0 * span && span > 0.0 && is_lone() {
                    found.push(value);
                } else {
                    edges[side] = value;
                    span = span.max(edges[1] - edges[0]);
                }
            }
        }
    }
    found
}

/// A column's values that do not stand alone.
#[derive(Clone, Copy)]
struct Readings {
    ends: Range,
    /// Whether they are whole numbers, as a converter's are.
    are_whole: bool,
}

/// The values of a column that stand alone, in order, and what the others are like.
fn lone_values(all: &[Level]) -> Option<(Vec<f32>, Readings)> {
    let (known, rest): (Vec<Level>, Vec<_>) = all.iter().partition(|own| is_well_known(own.value));
    if rest.is_empty() || all.iter().map(|own| own.rows).sum::<usize>() < FEW {
        return None;
    }
    let clear = known.iter().map(|own| own.value).filter(|&value| stands_clear(value, all, &rest));
    let mut lone = Vec::from_iter(clear);
    let without =
        |lone: &[f32]| Vec::from_iter(all.iter().copied().filter(|own| !lone.contains(&own.value)));
    lone.extend(far_out(&without(&lone)));
    lone.sort_by(f32::total_cmp);
    let others = without(&lone);
    let (ends, are_whole) = (
        [others.first()?.value, others.last()?.value],
        others.iter().all(|own| own.value.fract() == 0.0),
    );
    Some((lone, Readings { ends, are_whole }))
}

/// Whether a lone value, in these rows of so many, is a level at which the sensor rests.
fn is_level(value: f32, rows: &[usize], total: usize, others: Readings) -> bool {
    let (runs, share) =
        (rows.chunk_by(|a, b| a + 1 == *b).count(), rows.len() as f32 / total as f32);
    let lasts = rows.len() as f32 * (1.0 - share)
        >= LASTING[usize::from(is_well_known(value))] * runs as f32;
    let [least, greatest] = plausible(others.ends);
    let is_plausible = (least..=greatest).contains(&value);
    let could_be = match value {
        _ if is_failure(value) => false,
        _ if value < 0.0 && others.ends[0] >= 0.0 => is_plausible,
        _ if is_full_scale(value) => is_plausible || others.are_whole,
        _ => is_plausible || runs >= RECURRING,
    };
    let is_common = share > COMMON && (value > 0.0 || !is_failure(value));
    lasts && (could_be || is_common)
}

/// The label or else the class of each row, if it has one.
fn groups(data: &DataSet) -> Vec<Option<usize>> {
    match data.label_column {
        Some(_) => (0..data.rows()).map(|row| data.label(row)).collect(),
        None => data.sequences.iter().flat_map(|own| repeat_n(own.class, own.rows.len())).collect(),
    }
}

/// The groups that have mostly these rows, unless all do.
fn owners(groups: &[Option<usize>], rows: &[usize]) -> Vec<usize> {
    let mut balance = HashMap::<usize, isize>::new();
    groups.iter().flatten().for_each(|&group| *balance.entry(group).or_default() -= 1);
    rows.iter()
        .filter_map(|&row| groups[row])
        .for_each(|group| *balance.entry(group).or_default() += 2);
    let owners =
        Vec::from_iter(balance.iter().filter(|&(_, &own)| own > 1).map(|(&group, _)| group));
    if owners.len() < balance.len() { owners } else { Vec::new() }
}

/// The rows of one column that hold a code, in order.
fn faulty_rows(data: &DataSet, column: usize) -> Vec<usize> {
    let all = if data.symbols[column].names.is_empty() {
        levels(data.column(column))
    } else {
        Vec::new()
    };
    let Some((lone, others)) = lone_values(&all).filter(|(lone, _)| !lone.is_empty()) else {
        return Vec::new();
    };
    let mut each = vec![Vec::new(); lone.len()];
    for (row, value) in data.column(column).enumerate() {
        if let Ok(place) = lone.binary_search_by(|own| own.total_cmp(&value)) {
            each[place].push(row);
        }
    }
    let (groups, mut faulty) = (groups(data), Vec::new());
    for (&value, rows) in lone.iter().zip(&each) {
        let owners = if rows.len() > 1 { owners(&groups, rows) } else { Vec::new() };
        let rests = is_level(value, rows, data.rows(), others);
        faulty.extend(rows.iter().filter(|&&row| {
            let is_owned = groups[row].is_some_and(|group| owners.contains(&group));
            !is_owned && (!rests || data.label(row).is_some())
        }));
    }
    faulty.sort_unstable();
    faulty
}

/// Empties the cells that hold error codes, and says so. Returns each column's codes.
pub fn leave_out(data: &mut DataSet, findings: &mut Vec<Finding>) -> Vec<Vec<f32>> {
    let width = data.columns.len();
    let each: Vec<_> = (0..width).into_par_iter().map(|column| faulty_rows(data, column)).collect();
    let clean = |(column, rows): (usize, Vec<usize>)| {
        let empty =
            |row: &usize| std::mem::replace(&mut data.values[row * width + column], f32::NAN);
        let codes = Vec::from_iter(levels(rows.iter().map(empty)).iter().map(|own| own.value));
        if let Some(&first) = rows.first() {
            let cause = format!(
                "left out {} as an error code ({} in all, starting here). To keep every value, give --missing none",
                some_of(&Vec::from_iter(codes.iter().map(f32::to_string))),
                count(rows.len(), "row"),
            );
            findings.push(Finding::in_cell(first, &data.columns[column], cause));
        }
        codes
    };
    each.into_iter().enumerate().map(clean).collect()
}
