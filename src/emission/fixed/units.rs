//! Readings as whole numbers of their units.

use crate::emission::ranges::Range;

/// In a reading, a feature that is missing.
pub const MISSING_FEATURE: i32 = i32::MIN;

/// The most features that a reading can have.
pub const MAX_FIXED_FEATURES: usize = 64;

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
