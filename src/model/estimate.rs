//! The most probable distribution, given counts and a prior.

use crate::numeric::math::{max, power_of_two};
use crate::numeric::sum::Sum;

/// With less than half an observation a state has no data. Baum-Welch and decay seldom leave exactly
/// 0, and a prior or a single reading would wipe out what the state had learnt.
pub(crate) const NO_DATA: f32 = 0.5;
/// Without a prior, any count that rounding does not explain has its maximum likelihood.
pub(crate) const NO_COUNT: f32 = 1e-6;
/// No probability with any count behind it is less, so it never becomes 0 or subnormal.
const LEAST_PROBABILITY: f32 = 1e-37;

/// What is known of a distribution besides its counts.
#[derive(Clone, Copy)]
pub(crate) struct Prior {
    pub pseudocount: f32,
    /// Whether a probability of 0 stays 0, and its count is left out.
    pub keeps_zeros: bool,
}

/// Every `stride`th item of a table, from `first`: a row or a column.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub first: usize,
    pub stride: usize,
}

impl Line {
    pub const WHOLE: Self = Self { first: 0, stride: 1 };

    pub const fn column(first: usize, width: usize) -> Self {
        Self { first, stride: width }
    }

    pub const fn at(self, index: usize) -> usize {
        self.first + index * self.stride
    }
}

/// p(x) = (count(x) + pseudocount) / Σ. Returns false, and changes nothing, if there is no data.
#[inline(never)]
pub(crate) fn estimate(
    count: &dyn Fn(usize) -> Option<f32>,
    probabilities: &mut [f32],
    line: Line,
    Prior { pseudocount, keeps_zeros }: Prior,
) -> bool {
    let mut each = |visit: &mut dyn FnMut(f32, &mut f32)| {
        let mut index = 0;
        while let Some((count, probability)) =
            count(index).zip(probabilities.get_mut(line.at(index)))
        {
            if !keeps_zeros || *probability != 0.0 {
                visit(count, probability);
            }
            index += 1;
        }
    };
    let (mut data, mut total) = (0.0, Sum::ZERO);
    each(&mut |count, _| {
        data += count;
        total.add(count + pseudocount);
    });
    if data < if pseudocount == 0.0 { NO_COUNT } else { NO_DATA } {
        return false;
    }
    each(&mut |count, probability| {
        let estimate = max((count + pseudocount) / total.value(), LEAST_PROBABILITY);
        *probability = if count + pseudocount == 0.0 { 0.0 } else { estimate };
    });
    true
}

/// A line of counts, as [`estimate`] takes them.
pub(crate) fn counted(counts: &[Sum], line: Line) -> impl Fn(usize) -> Option<f32> {
    move |index| counts.get(line.at(index)).map(|count| count.value())
}

/// Σ pseudocount·ln p over the entries that are not 0, times [`Self::SCALE`].
#[derive(Default)]
pub struct LogPrior {
    pub(crate) sum: Sum,
    /// How many entries with a pseudocount are 0.
    pub(crate) zeros: usize,
}

impl LogPrior {
    /// A fit scales its sums by this, which is exact, so that none can overflow.
    pub(crate) const SCALE: f32 = power_of_two(-32);

    pub(crate) fn add(&mut self, logs: impl Iterator<Item = f32>, pseudocount: f32) {
        for log in logs.filter(|_| pseudocount > 0.0) {
            if log == f32::NEG_INFINITY {
                self.zeros += 1;
            } else {
                self.sum.add(pseudocount * log * Self::SCALE);
            }
        }
    }
}
