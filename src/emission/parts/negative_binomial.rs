//! Counts that come in bursts, each with a negative binomial distribution of mean μ and variance μ + μ²/r.
//!
//! With n = x + r, p = μ / (μ + r) and q = 1 − p, b(k, x) = r/n · n! / (x!·r!) · pˣ·qʳ. Its logarithm is taken
//! as deviances and Stirling's remainders, whose terms do not cancel. See Loader (2000).

use super::kind::{Kind, Lengths, Memory, Reading, Record, Sampled, Scorer, Scoring, Sizes};
use super::poisson::{self, GREATEST, Poisson, deviance, stirling_tail, whole};
use crate::emission::evidence::Missing;
use crate::emission::gather::Steps;
use crate::emission::ranges::Range;
use crate::emission::statistics::Statistics;
use crate::error::Error;
use crate::model::check::check_range;
use crate::model::settings::{Note, Training};
use crate::numeric::exp::weight;
use crate::numeric::math::{ln, max, min, quick_ln};
use crate::numeric::random::Random;
use crate::numeric::rows::{get, row, rows, rows_mut};
use crate::numeric::words::{cast, cast_mut, take_one, view_many, view_one, words};
use core::f32::consts::TAU;

/// Like [`Poisson`], for counts that vary more than its do. The parameters are each feature's shape r, which
/// training leaves alone, and then a row of mean counts for each state.
#[derive(Clone, Copy, Debug)]
pub struct NegativeBinomial;

impl NegativeBinomial {
    /// The least shape and the greatest.
    pub const SHAPES: Range = [0.01, 1e6];
}

words! {
    /// What a column of the table starts with: the shape r, and what is derived from it.
    struct Dispersion {
        r: f32,
        log_r: f32,
        remainder: f32,
    }
}

words! {
    /// What it then has for each state.
    struct Odds {
        p: f32,
        q: f32,
        log_p: f32,
        log_q: f32,
    }
}

const fn column_len(states: usize) -> usize {
    (size_of::<Dispersion>() + states * size_of::<Odds>()) / 4
}

/// ln y! − y·ln y + y, by Stirling's series. Below 4 it is by way of y + 4.
#[inline(never)]
fn remainder(y: f32) -> f32 {
    let series = |y: f32| 0.5 * quick_ln(TAU * y) + stirling_tail(y);
    if y >= 4.0 {
        return series(y);
    } else if y == 0.0 {
        return 0.0;
    }
    let (up, factors) = (y + 4.0, (y + 1.0) * (y + 2.0) * (y + 3.0) * (y + 4.0));
    series(up) + (up * quick_ln(up) - quick_ln(factors) - y * quick_ln(y) - 4.0)
}

#[inline(never)]
fn add_count(count: f32, mut column: &[u32], scores: &mut [f32]) -> Option<()> {
    let &Dispersion { r, log_r, remainder: of_r } = view_one(&mut column)?;
    let x = whole(count) as f32;
    let n = x + r;
    let log_n = quick_ln(n);
    let (log_x_share, log_r_share) = (quick_ln(max(x, 1.0)) - log_n, log_r - log_n);
    let shared = log_r_share + (remainder(n) - remainder(x) - of_r);
    let each = view_many::<Odds>(&mut column, scores.len())?;
    for (score, &Odds { p, q, log_p, log_q }) in scores.iter_mut().zip(each) {
        *score += shared
            - deviance(x, n * p, log_x_share - log_p)
            - deviance(r, n * q, log_r_share - log_q);
    }
    Some(())
}

impl Scoring for NegativeBinomial {
    #[inline]
    fn score<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
        #[inline(never)]
        fn score(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
            reading.features.columns(reading.table, column_len(scores.len()), |column, count| {
                count.map_or(Some(()), |count| add_count(count, cast(column), scores))
            })
        }
        score(reading, scores)
    }
}

/// Draws from a gamma distribution of mean 1, by Marsaglia and Tsang's method (2000) for a shape one greater.
fn draw_gamma(shape: f32, random: &mut Random) -> f32 {
    let d = shape + 2.0 / 3.0;
    loop {
        let (z, log_u) = (random.normal(), ln(1.0 - random.uniform()));
        let root = 1.0 + z / libm::sqrtf(9.0 * d);
        let v = root * root * root;
        if v > 0.0 && log_u < 0.5 * z * z + d * (1.0 - v + ln(v)) {
            return d * v * weight(ln(1.0 - random.uniform()) / shape) / shape;
        }
    }
}

impl Kind for NegativeBinomial {
    fn number(&self) -> u8 {
        4
    }

    /// It is never unrolled.
    fn width(&self, _: Sizes) -> usize {
        0
    }

    fn scorer(&self, _: Sizes) -> Scorer {
        Self::score::<0>
    }

    fn lengths(&self, sizes: Sizes) -> Option<Lengths> {
        let rates = Poisson.lengths(sizes)?;
        let parameters = sizes.features() + rates.parameters;
        let table = sizes.features() * column_len(sizes.states());
        Some(Lengths { parameters, with_prior: parameters, table, ..rates })
    }

    fn range(&self, sizes: Sizes) -> Range {
        Poisson.range(sizes)
    }

    fn check(&self, sizes: Sizes, parameters: &[f32]) -> Result<(), Error> {
        let (shapes, rates) = parameters.split_at_checked(sizes.features()).ok_or(Error::Size)?;
        check_range(shapes, shapes.len(), Self::SHAPES)?;
        Poisson.check(sizes, rates)
    }

    fn is_sound(&self, record: &Record) -> bool {
        let is_log = |log: f32| log.abs() <= 100.0;
        let is_sound = |mut column: &[u32]| {
            let &Dispersion { r, log_r, remainder } = view_one(&mut column)?;
            let are_odds = |&Odds { p, q, log_p, log_q }: &Odds| {
                check_range(&[p, q], 2, [1e-37, 1.0]).is_ok() && is_log(log_p) && is_log(log_q)
            };
            let is_shape = check_range(&[r], 1, Self::SHAPES).is_ok();
            Some(
                is_shape && is_log(log_r) && is_log(remainder) && cast(column).iter().all(are_odds),
            )
        };
        rows(cast(record.table), column_len(record.sizes.states()))
            .all(|column| is_sound(column) == Some(true))
    }

    fn complete(&self, Memory { sizes, parameters, table, .. }: &mut Memory) {
        let (shapes, rates) = parameters.split_at_checked(sizes.features()).unwrap_or_default();
        let columns = rows_mut(cast_mut(table), column_len(sizes.states()));
        for (feature, (mut column, &r)) in columns.zip(shapes).enumerate() {
            let Some(shape) = take_one(&mut column) else { return };
            *shape = Dispersion { r, log_r: quick_ln(r), remainder: remainder(r) };
            for (odds, rates) in cast_mut(column).iter_mut().zip(rows(rates, shapes.len())) {
                let mean = get(rates, feature);
                let (p, q) = (mean / (mean + r), r / (mean + r));
                *odds = Odds { p, q, log_p: ln(p), log_q: ln(q) };
            }
        }
    }

    fn gather(&self, record: &Record, steps: Steps, statistics: &mut Statistics) -> Option<()> {
        Poisson.gather(record, steps, statistics)
    }

    /// For any shape, the likeliest mean is the counts' own.
    fn estimate(
        &self,
        memory: &mut Memory,
        statistics: &Statistics,
        training: &Training,
        notes: &mut [Note],
    ) -> Option<()> {
        let sizes = memory.sizes;
        let parameters = memory.parameters.get_mut(memory.sizes.features()..)?;
        let mut rates = Memory { sizes, parameters, ranges: &mut [], table: &mut [] };
        Poisson.estimate(&mut rates, statistics, training, notes)
    }

    /// A Poisson count, whose rate has a gamma distribution.
    fn sample(
        &self,
        part: Sampled,
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        let (shapes, rates) = part.parameters.split_at_checked(reading.len())?;
        let each = shapes.iter().zip(row(rates, state, reading.len())?);
        for (count, (&shape, mean)) in reading.iter_mut().zip(each) {
            *count = poisson::draw(min(mean * draw_gamma(shape, random), GREATEST), random);
        }
        Some(())
    }
}
