//! The price that best tells a trial's hits from its false alarms.

use super::trial::Trial;

/// The prices that are tried are 2 to the power of each number of eighths. Fixed point can hold them all.
const EIGHTHS: std::ops::RangeInclusive<i32> = 8..=112;
pub const LEAST: f32 = 2.0;
/// A price is judged with those that are within so many of it, so that it is not on an edge.
const NEIGHBOURS: usize = 4;

pub struct Priced {
    pub price: f32,
    /// The mean F1 around the best price.
    pub f1: f64,
}

/// Whether an F1 is within one standard error of the best. Each mistake costs about 1 / (2·truths), and
/// their number varies by its square root.
pub fn is_as_good(f1: f64, best: f64, truths: usize) -> bool {
    f1 >= best - ((1.0 - best) / (2 * truths) as f64).sqrt() - 1e-9
}

/// The highest price that is within one standard error of the best: a log shows how gestures score, but little
/// of all that is no gesture.
pub fn best(trial: &Trial) -> Priced {
    let prices = Vec::from_iter(EIGHTHS.map(|eighths| libm::exp2f(eighths as f32 / 8.0)));
    let each = Vec::from_iter(prices.iter().map(|&price| trial.tally(price).f1()));
    let around = |at: usize| {
        let near = &each[at.saturating_sub(NEIGHBOURS)..each.len().min(at + NEIGHBOURS + 1)];
        near.iter().sum::<f64>() / near.len() as f64
    };
    let f1 = (0..each.len()).map(around).fold(0.0, f64::max);
    let highest = (0..each.len()).rposition(|at| is_as_good(around(at), f1, trial.truths));
    let at = highest.filter(|_| f1 > 0.0).unwrap_or(0);
    Priced { price: (prices[at] * 10.0).round() / 10.0, f1 }
}
