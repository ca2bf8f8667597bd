//! Emissions in fixed point, whose readings are integers. None calls a floating-point routine.
//!
//! Each has a table of words, which its `write` makes on a host, in `f64`.

mod classifier;
mod codebook;
mod columns;

use super::ranges::Range;
pub use classifier::{FixedClassifier, QuantisedOutput};
pub use codebook::FixedCodebook;
pub use columns::{Column, FixedColumns};

/// In a reading, a feature that is missing.
pub const MISSING_FEATURE: i32 = i32::MIN;

/// The most features that a reading can have.
pub const MAX_FIXED_FEATURES: usize = 64;

/// A range in whole `unit`s. It never holds [`MISSING_FEATURE`].
fn whole_range(range: Range, unit: f64) -> [i32; 2] {
    range.map(|end| whole(f64::from(end) / unit).max(-i32::MAX))
}

/// The nearest `i32`.
fn whole(number: f64) -> i32 {
    libm::round(number) as i32
}

#[inline(always)]
fn is_within(value: i32, [least, greatest]: [i32; 2]) -> bool {
    value >= least && value <= greatest
}
