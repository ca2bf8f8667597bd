//! The price that best tells a trial's hits from its false alarms.

use super::trial::Trial;

/// The prices that are tried are 2 to the power of each number of eighths. Fixed point can hold them all.
const EIGHTHS: std::ops::RangeInclusive<i32> = 8..=112;
pub const LEAST: f32 = 2.0;
/// A price is judged with those that are within so many of it, so that it is not on an edge.
const NEIGHBOURS: usize = 4;

/// It comes down by at most so many.
const SPARE: usize = 6;

pub struct Priced {
    pub price: f32,
    /// The mean F1 around the best price.
    pub f1: f64,
    /// The share of the impostors that it would accept.
    pub fooled: f64,
}

/// Whether an F1 is within one standard error of the best. Each mistake costs about 1 / (2·truths), and
/// their number varies by its square root.
pub fn is_as_good(f1: f64, best: f64, truths: usize) -> bool {
    f1 >= best - ((1.0 - best) / (2 * truths) as f64).sqrt() - 1e-9
}

/// Of the prices within one standard error of the best it takes the highest, because a log shows how gestures score
/// but little of all that is no gesture. It then comes down for weaker gestures, up to half way to any of the
/// `impostors` that it refuses.
pub fn best(trial: &Trial, impostors: &Trial) -> Priced {
    let prices = Vec::from_iter(EIGHTHS.map(|eighths| libm::exp2f(eighths as f32 / 8.0)));
    let each = Vec::from_iter(prices.iter().map(|&price| trial.tally(price).f1()));
    let around = |at: usize| {
        let near = &each[at.saturating_sub(NEIGHBOURS)..each.len().min(at + NEIGHBOURS + 1)];
        near.iter().sum::<f64>() / near.len() as f64
    };
    let f1 = (0..each.len()).map(around).fold(0.0, f64::max);
    let is_good = |at: usize| f1 > 0.0 && is_as_good(around(at), f1, trial.truths);
    let highest = (0..each.len()).rposition(is_good).unwrap_or(0);
    let fooled = |at: usize| impostors.tally(prices[at]).found;
    let spare =
        (0..highest).rev().take_while(|&at| is_good(at) && fooled(at) == fooled(highest)).count();
    let at = highest - (spare / 2).min(SPARE);
    Priced {
        price: (prices[at] * 10.0).round() / 10.0,
        f1,
        fooled: fooled(at) as f64 / impostors.truths.max(1) as f64,
    }
}
