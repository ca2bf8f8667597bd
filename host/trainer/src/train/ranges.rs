//! The valid range, the plausible readings and the resolution that a trained model records for each feature.

use super::sentinels::{USUAL, plausible};
use crate::data::DataSet;
use crate::kinds::{Component, Range};
use crate::model::{ModelFile, Spec};

/// A range reaches this many times the span of the readings beyond them on each side.
const MARGIN: f32 = 2.0;
/// It also holds this many standard deviations around each state's mean.
const REACH: f32 = 6.0;

const EMPTY: Range = [f32::MAX, f32::MIN];

fn hull([least, greatest]: Range, [low, high]: Range) -> Range {
    [least.min(low), greatest.max(high)]
}

/// Everything that any state of any model emits in a column.
fn components(file: &ModelFile, column: usize) -> Vec<Component> {
    let each = file.models.iter().flat_map(|spec| {
        let (part, place) =
            spec.emission.by_column().nth(column).expect("the models have the log's columns");
        // Every state has the same centres.
        let states = if !part.symbol_table().is_empty() { 1 } else { spec.states.len() };
        (0..states).flat_map(move |state| part.components(state, place))
    });
    each.collect()
}

/// The least range that holds their means, with `reach` standard deviations.
fn around(components: &[Component], reach: f32) -> Range {
    components
        .iter()
        .map(|own| [-1.0, 1.0].map(|side| own.mean + side * reach * own.variance.sqrt()))
        .fold(EMPTY, hull)
}

/// The place of the last digit that a column has, as a power of ten. It is coarser only where fixed point
/// would lose precision, or run out of bits.
fn resolution(
    values: impl Iterator<Item = f32>,
    components: &[Component],
    [least, greatest]: Range,
) -> f32 {
    let (mut decimals, mut scale) = (0, 1.0);
    for value in values.filter(|value| !value.is_nan()) {
        while decimals < 36 && ((f64::from(value) * scale).round() / scale) as f32 != value {
            (decimals, scale) = (decimals + 1, scale * 10.0);
        }
    }
    // A codebook has no deviations, and its span stands for them.
    let [low, high] = around(components, 0.0);
    let deviations = components.iter().map(|own| {
        f64::from(if own.variance > 0.0 { own.variance.sqrt() } else { (high - low) / 4.0 })
    });
    let (narrowest, widest) =
        deviations.fold((f64::MAX, 0.0), |(a, b), own| (own.min(a), own.max(b)));
    let (widest, furthest) =
        (if least < greatest { widest } else { 0.0 }, f64::from(least.abs().max(greatest.abs())));
    while furthest * scale > 2e8
        || widest * scale > 1e6
        || (decimals > 0 && widest * scale > 2e4 && narrowest * scale >= 100.0)
    {
        (decimals, scale) = (decimals - 1, scale / 10.0);
    }
    format!("1e{}", -decimals).parse().expect("that is a number")
}

/// A code that was seen may have neighbours, so a range stops half way to it from the readings.
fn short_of(codes: &[f32], [low, high]: Range, range: Range) -> Range {
    codes.iter().fold(range, |[least, greatest], &code| match code {
        _ if code < low => [least.max(low.midpoint(code)), greatest],
        _ if code > high => [least, greatest.min(high.midpoint(code))],
        _ => [least, greatest],
    })
}

/// What a sensor could give beyond the `valid` range, but for the usual codes.
fn beyond(seen: Range, valid: Range, codes: &[f32], resolution: f32) -> Vec<Range> {
    let [least, greatest] = short_of(codes, seen, plausible(seen));
    let mut intervals = vec![[least, valid[0]], [valid[1], greatest]];
    for code in USUAL {
        let around = |&[low, high]: &Range| {
            [
                [low, high.min((code - resolution).next_down())],
                [low.max((code + resolution).next_up()), high],
            ]
        };
        intervals = intervals.iter().flat_map(around).filter(|[low, high]| low < high).collect();
    }
    intervals
}

fn range(seen @ [low, high]: Range, components: &[Component], codes: &[f32]) -> Range {
    if low == high {
        return seen;
    }
    let span = high - low;
    let wide = hull([low - MARGIN * span, high + MARGIN * span], around(components, REACH));
    // It stops short of the large codes even if the log had none, once they are clear of its readings.
    let is_large = |code: f32| code <= -127.0 || code >= 9999.0;
    let is_clear = |&code: &f32| is_large(code) && (low - code).max(code - high) > span / 2.0;
    let stop = |[least, greatest]: Range, code: f32| match code < low {
        true => [least.max(code - code.signum() / 2.0), greatest],
        false => [least, greatest.min(code - code.signum() / 2.0)],
    };
    let [least, greatest] =
        USUAL.into_iter().filter(is_clear).fold(short_of(codes, seen, wide), stop);
    hull([least.max(f32::MIN), greatest.min(f32::MAX)], seen)
}

/// Gives every model the same ranges: generous ones, which stop short of each column's `codes`, and
/// hold any `earlier` ones. Earlier resolutions stay, because firmware sends those units.
pub fn record(file: &mut ModelFile, data: &DataSet, codes: &[Vec<f32>], earlier: Option<&Spec>) {
    let (mut ranges, mut resolutions, mut plausible) = (Vec::new(), Vec::new(), Vec::new());
    let earlier = earlier.unwrap_or(&file.models[0]);
    for (column, (part, place)) in earlier.emission.by_column().enumerate() {
        let all = components(file, column);
        let seen =
            data.column(column).fold(around(&all, 0.0), |seen, value| hull(seen, [value; 2]));
        let valid =
            hull(range(seen, &all, &codes[column]), *part.ranges().get(place).unwrap_or(&EMPTY));
        ranges.push(valid);
        resolutions.push(match part.resolutions().get(place) {
            None if part.has_units() => resolution(data.column(column), &all, valid),
            earlier => *earlier.unwrap_or(&1.0),
        });
        plausible.push(match earlier.plausible.get(column) {
            Some(earlier) if part.ranges().get(place) == Some(&valid) => earlier.clone(),
            _ if part.is_measured() && valid[0] < valid[1] => {
                beyond(seen, valid, &codes[column], resolutions[column])
            }
            _ => Vec::new(),
        });
    }
    if plausible.iter().all(Vec::is_empty) {
        plausible.clear();
    }
    for spec in &mut file.models {
        spec.emission.set_scales(&ranges, &resolutions);
        spec.plausible.clone_from(&plausible);
    }
}
