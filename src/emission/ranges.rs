//! The values that a feature can really take. Any other is a glitch, and counts as missing.

use super::evidence::Missing;
use crate::error::Error;
use crate::kernel::target::{load, load_all};
use crate::model::check::check_range;
use crate::numeric::hint::cold;
use crate::numeric::rows::{get, rows};

/// A feature's least and greatest valid value. If they are equal, the feature never varied in training.
pub type Range = [f32; 2];

/// The range of a feature that has none.
pub const UNBOUNDED: Range = [f32::MIN, f32::MAX];

/// What a number outside its range costs in nats, in every state and model alike. So it decides
/// nothing, but an anomaly score shows it. NaN costs nothing.
pub const WILD: i16 = 50;

#[inline(always)]
pub fn is_within(value: f32, &[least, greatest]: &Range) -> bool {
    value >= least && value <= greatest
}

/// Some features of a reading, with their ranges.
#[derive(Clone, Copy, Debug)]
pub struct Features<'a> {
    pub values: &'a [f32],
    pub ranges: &'a [Range],
    /// Whether all are known to be in range.
    pub are_complete: bool,
}

impl Features<'_> {
    /// Whether every one is in range.
    #[inline(always)]
    pub fn are_all_there(self) -> bool {
        if !self.are_complete {
            for (value, range) in self.values.iter().zip(self.ranges) {
                if !is_within(load(value), &load_all(range)) {
                    cold();
                    return false;
                }
            }
        }
        true
    }

    /// The loop over columns. Shows `visit` each feature, with its `width` entries of a table. `N` is 0 unless the
    /// compiler knows the width.
    #[inline(always)]
    pub fn columns<const N: usize>(
        self,
        table: &[f32],
        width: usize,
        mut visit: impl FnMut(&[f32], f32) -> Option<()>,
    ) -> Option<()> {
        let table = table.get(..self.values.len() * width)?;
        // One form needs no division, and the other no test for each column.
        if N == 0 {
            for (value, column) in self.values.iter().zip(rows(table, width)) {
                visit(column, load(value))?;
            }
        } else {
            for (value, column) in self.values.iter().zip(table.chunks_exact(width.max(1))) {
                visit(column, load(value))?;
            }
        }
        Some(())
    }

    /// The same for those that are in range. Returns the others.
    #[inline(always)]
    pub fn present_columns(
        self,
        table: &[f32],
        width: usize,
        mut visit: impl FnMut(&[f32], f32) -> Option<()>,
    ) -> Option<Missing> {
        let mut missing = Missing::NONE;
        for ((&value, range), column) in self.values.iter().zip(self.ranges).zip(rows(table, width))
        {
            match is_within(value, range) {
                true => visit(column, value)?,
                false => missing = missing.and(Missing::of(value)),
            }
        }
        Some(missing)
    }

    /// Those that are missing.
    #[inline(always)]
    pub fn missing(self) -> Missing {
        if self.are_all_there() { Missing::NONE } else { find_missing(self.values, self.ranges) }
    }

    /// Whether one of them is in range.
    #[inline(always)]
    pub fn has(self, feature: usize) -> bool {
        self.ranges.get(feature).is_some_and(|range| is_within(get(self.values, feature), range))
    }
}

/// The features of a reading that are missing.
#[inline(never)]
pub fn find_missing(values: &[f32], ranges: &[Range]) -> Missing {
    Features { values, ranges, are_complete: false }
        .present_columns(values, 1, |_, _| Some(()))
        .unwrap_or_default()
}

/// Refuses ranges that are not one a feature, finite and in order. A fault names its feature.
pub const fn check(features: usize, mut ranges: &[Range]) -> Result<(), Error> {
    if ranges.len() != features {
        return Err(Error::Size);
    }
    while let [range @ [least, greatest], rest @ ..] = ranges {
        if check_range(range, 2, UNBOUNDED).is_err() || *least > *greatest {
            return Err(Error::Parameter { row: features - ranges.len() });
        }
        ranges = rest;
    }
    Ok(())
}
