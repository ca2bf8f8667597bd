//! How much more a column of counts varies than Poisson's do, as the shape r of a negative binomial.

use crate::data::DataSet;
use crate::finding::Finding;
use crate::kinds::{Emission, Part};
use crate::model::Spec;
use crate::text::some_of;
use libm::{exp, exp2, lgamma, log};
use std::collections::BTreeMap;
use uhmm::parts::NegativeBinomial;

/// The shapes that are tried are 2 to the power of each number of halves.
const HALVES: std::ops::RangeInclusive<i32> = -10..=30;
/// The shape that stands for Poisson's counts.
pub const STEADY: f32 = NegativeBinomial::SHAPES[1];
/// Counts are steady unless bursts explain them better by so many nats, and by so many a row.
const LEAST_GAIN: f64 = 10.0;
const LEAST_GAIN_A_ROW: f64 = 0.005;
/// The shares of neighbours that may lie on either side of a change of state.
const CHANGES: [f64; 4] = [0.003, 0.03, 0.1, 0.3];
/// No more rows than about this are looked at.
const MOST_ROWS: usize = 20_000;

/// How often each pair of whole numbers came.
type Pairs = BTreeMap<[u32; 2], f64>;

fn tally(pairs: impl Iterator<Item = [u32; 2]>, rows: usize) -> Pairs {
    let mut tally = Pairs::new();
    pairs.step_by(rows.div_ceil(MOST_ROWS)).for_each(|pair| *tally.entry(pair).or_default() += 1.0);
    tally
}

/// The shape that makes the pairs likeliest.
fn likeliest(pairs: &Pairs, log_likelihood: impl Fn(f64) -> f64) -> f32 {
    let least_gain = LEAST_GAIN + LEAST_GAIN_A_ROW * pairs.values().sum::<f64>();
    let (mut shape, mut best) = (STEADY, log_likelihood(1e9) + least_gain);
    for r in HALVES.map(|halves| exp2(f64::from(halves) / 2.0)) {
        let own = log_likelihood(r);
        if own > best {
            (shape, best) = (r as f32, own);
        }
    }
    shape
}

/// By each count and the mean of its label's.
fn by_labels(data: &DataSet, column: usize) -> f32 {
    let counts = data.column(column).zip(&data.row_labels).filter(|(count, _)| !count.is_nan());
    let pairs = tally(
        counts.filter_map(|(count, label)| Some([(*label)?.into(), count as u32])),
        data.rows(),
    );
    let (mut events, mut rows) =
        (vec![0.0; data.labels.names.len()], vec![0.0; data.labels.names.len()]);
    for (&[label, count], times) in &pairs {
        events[label as usize] += times * f64::from(count);
        rows[label as usize] += times;
    }
    likeliest(&pairs, |r| {
        let each = pairs.iter().map(|(&[label, count], times)| {
            let (x, mean) = (f64::from(count), events[label as usize] / rows[label as usize]);
            times * (lgamma(x + r) - lgamma(r) - x * log(mean + r) - r * libm::log1p(mean / r))
        });
        each.sum()
    })
}

/// By how two neighbours share their sum. In one state that is beta-binomial, whatever the mean.
fn by_neighbours(data: &DataSet, column: usize) -> f32 {
    let counts = data.column(column).filter(|count| !count.is_nan()).map(|count| count as u32);
    let pairs = tally(counts.clone().zip(counts.skip(1)).map(<[u32; 2]>::from), data.rows());
    let log_beta = |a: f64, b: f64| lgamma(a) + lgamma(b) - lgamma(a + b);
    likeliest(&pairs, |r| {
        // Each is its probability over that of any share alike, as a change of state would give.
        let odds = Vec::from_iter(pairs.iter().map(|(pair, &times)| {
            let [a, b] = pair.map(f64::from);
            (exp(log_beta(a + r, b + r) - log_beta(r, r) - log_beta(a + 1.0, b + 1.0)), times)
        }));
        let with = |share: f64| {
            odds.iter().map(|(own, times)| times * log((1.0 - share) * own + share)).sum()
        };
        CHANGES.into_iter().map(with).fold(f64::MIN, f64::max)
    })
}

/// The shape of a column of counts, or else [`STEADY`].
pub fn shape(data: &DataSet, column: usize) -> f32 {
    if data.label_column.is_some() { by_labels(data, column) } else { by_neighbours(data, column) }
}

/// The columns that an emission has in bursts.
fn columns(emission: &Emission) -> Vec<String> {
    let each = emission.by_column().filter_map(|(part, place)| match part {
        Part::Poisson(own) if own.shapes.get(place).is_some_and(|&shape| shape != STEADY) => {
            Some(own.columns[place].clone())
        }
        _ => None,
    });
    each.collect()
}

/// The same model with steady counts, if it has any that are not.
pub fn steadied(spec: &Spec) -> Option<Spec> {
    let mut steady = spec.clone();
    for (part, _) in steady.emission.parts_mut() {
        if let Part::Poisson(own) = part {
            own.shapes.clear();
        }
    }
    (steady.emission != spec.emission).then_some(steady)
}

pub fn remark(emission: &Emission) -> Option<Finding> {
    let names = Some(columns(emission)).filter(|names| !names.is_empty())?;
    let names = some_of(&names);
    Some(Finding::general(format_args!(
        "The counts in {names} come in bursts, so they are modelled as negative binomial, not Poisson."
    )))
}
