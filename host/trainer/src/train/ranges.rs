//! The valid range, the plausible readings and the resolution that a trained model records for each feature.

use super::sentinels::{USUAL, plausible};
use crate::data::DataSet;
use crate::k_means::moments;
use crate::kinds::{Component, Emission, Range};
use crate::model::{Features, FrontEnd, ModelFile, Spec, measurements};

/// A range reaches this many times the span of the readings beyond them on each side.
const MARGIN: f32 = 2.0;
/// It also holds this many standard deviations around each state's mean.
const REACH: f32 = 6.0;

/// A column is far from 0 if it is so many times its span away.
const FAR: f32 = 8.0;
/// A front end tells no less than this share of a column's span from 0.
const LEAST_FLOOR: f32 = 1.0 / 8192.0;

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

/// What a model records of one column.
struct Scale {
    seen: Range,
    valid: Range,
    resolution: f32,
    plausible: Vec<Range>,
}

impl Scale {
    /// The range is a generous one, which stops short of the column's `codes`, and holds any that an `earlier` model
    /// has. An earlier resolution stays, because firmware sends those units.
    fn new(
        data: &DataSet,
        column: usize,
        all: &[Component],
        codes: &[f32],
        earlier: Earlier,
    ) -> Self {
        let (part, place) =
            earlier.reads.by_column().nth(column).expect("it has the log's columns");
        let seen = data.column(column).fold(around(all, 0.0), |seen, value| hull(seen, [value; 2]));
        let valid = hull(range(seen, all, codes), *part.ranges().get(place).unwrap_or(&EMPTY));
        let resolution = match part.resolutions().get(place) {
            None if part.has_units() => resolution(data.column(column), all, valid),
            earlier => *earlier.unwrap_or(&1.0),
        };
        let plausible = match earlier.plausible.get(column) {
            Some(earlier) if part.ranges().get(place) == Some(&valid) => earlier.clone(),
            _ if part.is_measured() && valid[0] < valid[1] => {
                beyond(seen, valid, codes, resolution)
            }
            _ => Vec::new(),
        };
        Self { seen, valid, resolution, plausible }
    }
}

/// How a model read a log before this training.
#[derive(Clone, Copy)]
struct Earlier<'a> {
    reads: &'a Emission,
    plausible: &'a [Vec<Range>],
}

impl<'a> Earlier<'a> {
    fn of(spec: &'a Spec) -> Self {
        Self { reads: spec.reads(), plausible: &spec.plausible }
    }
}

/// The scales of a log's columns.
pub struct Measured {
    columns: Vec<String>,
    scales: Vec<Scale>,
}

impl Measured {
    /// For a front end, which takes each column as a whole.
    pub fn new(data: &DataSet, codes: &[Vec<f32>], earlier: Option<&Spec>) -> Self {
        let blank = measurements(data.columns.clone(), Vec::new(), Vec::new());
        let earlier = earlier.map_or(Earlier { reads: &blank, plausible: &[] }, Earlier::of);
        let scale = |column: usize| {
            let own = moments(data.column(column));
            let whole = Component { weight: 1.0, mean: own.mean, variance: own.variance };
            Scale::new(data, column, &[whole], &codes[column], earlier)
        };
        Self { columns: data.columns.clone(), scales: (0..data.columns.len()).map(scale).collect() }
    }

    fn each<T>(&self, member: impl Fn(&Scale) -> T) -> Vec<T> {
        self.scales.iter().map(member).collect()
    }

    pub fn reads(&self) -> Emission {
        measurements(
            self.columns.clone(),
            self.each(|own| own.valid),
            self.each(|own| own.resolution),
        )
    }

    pub fn plausible(&self) -> Vec<Vec<Range>> {
        let each = self.each(|own| own.plausible.clone());
        if each.iter().all(Vec::is_empty) { Vec::new() } else { each }
    }

    /// For each column, the standard deviation of rounding to its resolution.
    pub fn roundings(&self) -> Vec<f32> {
        self.each(|own| own.resolution / 12_f32.sqrt())
    }

    /// Whether no reading was negative, but for noise.
    pub fn are_positive(&self) -> bool {
        self.scales.iter().all(|&Scale { seen: [low, high], .. }| low >= -0.01 * high)
    }

    /// Whether the columns could be the axes of one sensor: there are a few, and their sizes are alike.
    pub fn are_axes(&self) -> bool {
        let sizes = self.each(|own| own.seen[0].abs().max(own.seen[1].abs()));
        (2..=4).contains(&sizes.len())
            && sizes.iter().all(|own| sizes.iter().all(|other| *own <= 8.0 * other))
    }

    /// A column that lies far from 0 is measured from its middle, if the features allow, to keep its precision.
    pub fn front_end(&self, features: &Features, block: u32) -> FrontEnd {
        let origin = |&Scale { seen: [low, high], .. }: &Scale| {
            let is_far = low.abs().min(high.abs()) > FAR * (high - low);
            if is_far && !features.needs_zero() { low.midpoint(high) } else { 0.0 }
        };
        let floor = |own: &Scale| {
            let reach = own.valid.map(|end| (end - origin(own)).abs());
            own.resolution
                .max((own.seen[1] - own.seen[0]).max(reach[0].max(reach[1]) / FAR) * LEAST_FLOOR)
        };
        let (origins, floors) = (self.each(origin), self.each(floor));
        FrontEnd { reads: self.reads(), origins, floors, features: features.clone(), block }
    }
}

/// Gives every model the same scales, which hold any `earlier` ones.
pub fn record(file: &mut ModelFile, data: &DataSet, codes: &[Vec<f32>], earlier: Option<&Spec>) {
    let earlier = Earlier::of(earlier.unwrap_or(&file.models[0]));
    let scale =
        |column| Scale::new(data, column, &components(file, column), &codes[column], earlier);
    let all =
        Measured { columns: Vec::new(), scales: (0..data.columns.len()).map(scale).collect() };
    for spec in &mut file.models {
        spec.emission.set_scales(&all.each(|own| own.valid), &all.each(|own| own.resolution));
        spec.plausible = all.plausible();
    }
}
