//! The most probable distribution, given counts and a prior.

use crate::numeric::math::power_of_two;
use crate::numeric::sum::Sum;

/// With less than half an observation a state has no data. Baum-Welch and decay seldom leave exactly
/// 0, and a prior or a single reading would wipe out what the state had learnt.
pub(crate) const NO_DATA: f32 = 0.5;
/// Without a prior, any count that rounding does not explain has its maximum likelihood.
pub(crate) const NO_COUNT: f32 = 1e-6;
/// No probability with any count behind it is less, so it never becomes 0 or subnormal.
const LEAST_PROBABILITY: f32 = 1e-37;

/// p(x) = (count(x) + pseudocount) / Σ, for every `stride`th entry. With `keep_zeros`, entries that
/// are 0 take no part. Returns false, and changes nothing, if there is no data.
#[inline(never)]
pub(crate) fn estimate(
    counts: &[Sum],
    probabilities: &mut [f32],
    stride: usize,
    pseudocount: f32,
    keep_zeros: bool,
) -> bool {
    let mut each = |visit: &mut dyn FnMut(f32, &mut f32)| {
        let mut index = 0;
        while let (Some(count), Some(probability)) =
            (counts.get(index), probabilities.get_mut(index))
        {
            if !keep_zeros || *probability != 0.0 {
                visit(count.value(), probability);
            }
            index += stride;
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
        *probability = match (count + pseudocount) / total.value() {
            _ if count + pseudocount == 0.0 => 0.0,
            estimate if estimate < LEAST_PROBABILITY => LEAST_PROBABILITY,
            estimate => estimate,
        };
    });
    true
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

    pub(crate) fn add(&mut self, logs: &[f32], pseudocount: f32, frozen: bool) {
        for &log in logs.iter().filter(|_| pseudocount > 0.0 && !frozen) {
            if log == f32::NEG_INFINITY {
                self.zeros += 1;
            } else {
                self.sum.add(pseudocount * log * Self::SCALE);
            }
        }
    }
}
