//! Readings as whole numbers of their units, and scores in Q16.

use crate::emission::evidence::WILD;
use crate::emission::ranges::Range;
use crate::numeric::short::ONE;

/// In a reading, a feature that is missing.
pub const MISSING_FEATURE: i32 = i32::MIN;

/// The most features that a reading can have.
pub const MAX_FIXED_FEATURES: usize = 64;

/// The least score that a far reading can give, so that what is added after it cannot wrap.
pub const FLOOR: i32 = -3072 * ONE;

/// What a value outside its range takes from every score: nothing if it is missing, and [`WILD`] if it is a number.
#[inline(always)]
pub fn wild_charge(value: i32) -> i32 {
    if value == MISSING_FEATURE { 0 } else { i32::from(WILD) * ONE }
}

/// The nearest number in Q16.
pub fn q16(nats: f64) -> i32 {
    whole(nats * f64::from(ONE))
}

/// A range in whole `unit`s. It never holds [`MISSING_FEATURE`].
pub fn whole_range(range: Range, unit: f64) -> [i32; 2] {
    range.map(|end| whole(f64::from(end) / unit).max(-i32::MAX))
}

/// The nearest `i32`.
pub fn whole(number: f64) -> i32 {
    libm::round(number) as i32
}

#[inline(always)]
pub fn is_within(value: i32, [least, greatest]: [i32; 2]) -> bool {
    value >= least && value <= greatest
}
