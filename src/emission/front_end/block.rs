//! The statistics of a block of readings, from running sums. The sums are exact.

use super::stages::Stage;
use crate::numeric::integer::ln;
use crate::numeric::multiply::product;
use crate::numeric::rows::set;
use crate::numeric::short::Short;
use crate::numeric::words::{Long, words};

/// The most readings in a block.
pub const MAX_STRIDE: u32 = 256;

/// What a block gives for each signal x. All but the mean are in Q16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statistic {
    /// The mean of x.
    Mean,
    /// ½ ln (1 + variance / floor²).
    Spread,
    /// ln (1 + mean |Δx| / floor).
    Change,
    /// ln (1 + mean |ΔΔx| / floor).
    Roughness,
    /// The correlation of x with the next signal, or of the last with the first. Each variance is raised by floor².
    Correlation,
}

impl Statistic {
    /// Each, in the order of a block's outputs.
    pub const ALL: [Self; 5] =
        [Self::Mean, Self::Spread, Self::Change, Self::Roughness, Self::Correlation];

    #[inline(always)]
    pub(super) const fn bit(self) -> u32 {
        1 << self as u32
    }

    /// How many of them so many signals have. Two have only one correlation, and one has none.
    #[inline(always)]
    pub const fn count(self, signals: usize) -> usize {
        match self {
            Self::Correlation if signals < 3 => signals.saturating_sub(1),
            _ => signals,
        }
    }
}

words! {
    /// One signal's sums over the block so far.
    pub struct Sums {
        /// The latest x, and its Δx.
        latest: i32,
        slope: i32,
        total: i32,
        change: u32,
        roughness: u32,
        squares: Long,
        /// Of x times the signal before it, or for the first times the last.
        products: Long,
    }
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, input: i32, neighbour: i32) {
        let slope = input.wrapping_sub(self.latest);
        let times = |sum: Long, other: i32| Long(sum.0.wrapping_add(product(input, other)));
        *self = Sums {
            latest: input,
            slope,
            total: self.total.wrapping_add(input),
            change: self.change.wrapping_add(slope.unsigned_abs()),
            roughness: self.roughness.wrapping_add(slope.wrapping_sub(self.slope).unsigned_abs()),
            squares: times(self.squares, input),
            products: times(self.products, neighbour),
        };
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        (self.total, self.change, self.roughness) = (0, 0, 0);
        (self.squares, self.products) = (Long(0), Long(0));
    }
}

/// Adds one input to each signal's sums. With `is_first`, it is no change.
#[inline(always)]
pub fn add(sums: &mut [Sums], inputs: &[i32], is_first: bool) {
    if is_first {
        crate::numeric::hint::cold();
        sums.iter_mut().zip(inputs).for_each(|(own, &input)| (own.latest, own.slope) = (input, 0));
    }
    let mut neighbour = inputs.last().copied().unwrap_or(0);
    for (own, &input) in sums.iter_mut().zip(inputs) {
        own.add(input, neighbour);
        neighbour = input;
    }
}

/// Adds each signal's latest input so many times more.
pub fn hold(sums: &mut [Sums], times: u32) {
    let mut neighbour = sums.last().map_or(0, |own| own.latest);
    for own in sums {
        (0..times).for_each(|_| own.add(own.latest, neighbour));
        neighbour = own.latest;
    }
}

/// One signal's sums at the end of a block of `len` readings.
#[derive(Clone, Copy)]
struct Ended {
    total: i32,
    /// Rounded towards 0.
    mean: i32,
    /// ln (Σ(x − mean)² + len·floor²).
    log_scatter: i32,
}

impl Ended {
    /// Σ(x − mean)(y − mean), from Σxy. No term can overflow.
    #[inline(always)]
    fn scatter(self, other: Self, products: Long, len: i32) -> i64 {
        let left = self.total.wrapping_sub(self.mean.wrapping_mul(len));
        (products.0)
            .wrapping_sub(product(self.mean, other.total))
            .wrapping_sub(product(other.mean, left))
    }

    /// The correlation with another signal, given the sum of their products.
    #[inline(always)]
    fn correlation(self, other: Self, products: Long, len: i32) -> i32 {
        let scatter = self.scatter(other, products, len);
        let depth = (self.log_scatter + other.log_scatter) / 2 - ln(scatter.unsigned_abs());
        Short::exp(depth.max(0) as u32).fixed() * scatter.signum() as i32
    }
}

impl Sums {
    // On AVR a call with over 18 bytes of arguments is miscompiled. See packaging/avr-arguments.awk.
    #[cfg_attr(target_pointer_width = "16", inline(always))]
    #[cfg_attr(not(target_pointer_width = "16"), inline(never))]
    fn ended(&self, floor: u32, len: i32) -> Ended {
        let mut own = Ended { total: self.total, mean: self.total / len.max(1), log_scatter: 0 };
        let scatter = own.scatter(own, self.squares, len) as u64;
        own.log_scatter = ln(least_scatter(floor, len).wrapping_add(scatter));
        own
    }
}

/// len·floor².
#[inline(always)]
fn least_scatter(floor: u32, len: i32) -> u64 {
    product(floor as i32, (floor as i32).wrapping_mul(len)) as u64
}

/// Writes the statistics that a stage asks for, and clears the sums.
// On AVR a call with over 18 bytes of arguments is miscompiled. See packaging/avr-arguments.awk.
#[cfg_attr(target_pointer_width = "16", inline(always))]
#[cfg_attr(not(target_pointer_width = "16"), inline(never))]
pub fn finish(sums: &mut [Sums], floors: &[u32], stage: &Stage, outputs: &mut [i32]) -> Option<()> {
    let (signals, len) = (sums.len(), stage.stride().max(1) as i32);
    let mut before = sums.last()?.ended(*floors.last()?, len);
    for (index, (own, &floor)) in sums.iter_mut().zip(floors).enumerate() {
        let (ended, floors) = (own.ended(floor, len), floor.wrapping_mul(len as u32));
        let above_floors = |sum: u32| ln(u64::from(floors) + u64::from(sum)) - ln(floors.into());
        // Each statistic has a row, with a place for each signal.
        let mut place = index;
        let mut put = |value: i32| {
            set(outputs, place, value);
            place += signals;
        };
        if stage.has(Statistic::Mean) {
            put(ended.mean);
        }
        if stage.has(Statistic::Spread) {
            put((ended.log_scatter - ln(least_scatter(floor, len))) / 2);
        }
        if stage.has(Statistic::Change) {
            put(above_floors(own.change));
        }
        if stage.has(Statistic::Roughness) {
            put(above_floors(own.roughness));
        }
        // The correlation goes to the place of the signal before.
        let earlier = index.checked_sub(1).unwrap_or(signals - 1);
        if stage.has(Statistic::Correlation) && earlier < Statistic::Correlation.count(signals) {
            set(outputs, place - index + earlier, ended.correlation(before, own.products, len));
        }
        before = ended;
        own.clear();
    }
    Some(())
}
