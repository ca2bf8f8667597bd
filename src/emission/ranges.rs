//! The values that a feature can really take. Any other is a glitch, and counts as missing.

use super::evidence::Missing;
use crate::error::Error;
use crate::kernel::target::{exact_rows, load, load_all};
use crate::model::check::check_range;
use crate::numeric::hint::cold;
use crate::numeric::rows::get;

/// A feature's least and greatest valid value. If they are equal, the feature never varied in training.
pub type Range = [f32; 2];

/// The range of a feature that has none.
pub const UNBOUNDED: Range = [f32::MIN, f32::MAX];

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

    /// The loop over columns. Shows `visit` each feature's `width` entries of a table, with its value if that is in
    /// range. Returns the others.
    #[inline(always)]
    pub fn columns(
        self,
        table: &[f32],
        width: usize,
        mut visit: impl FnMut(&[f32], Option<f32>) -> Option<()>,
    ) -> Option<Missing> {
        let columns = exact_rows(table, self.values.len(), width)?;
        let mut missing = Missing::NONE;
        if self.are_complete {
            for (value, column) in self.values.iter().zip(columns) {
                visit(column, Some(load(value)))?;
            }
            return Some(missing);
        }
        for ((value, range), column) in
            self.values.iter().zip(self.ranges.get(..self.values.len())?).zip(columns)
        {
            let value = load(value);
            if is_within(value, &load_all(range)) {
                visit(column, Some(value))?;
            } else {
                cold();
                missing = missing.and(Missing::of(value));
                visit(column, None)?;
            }
        }
        Some(missing)
    }

    /// How many of the features are missing, and how many of those are wild.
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
    let absent = values.iter().zip(ranges).filter(|&(&value, range)| !is_within(value, range));
    absent.fold(Missing::NONE, |missing, (&value, _)| missing.and(Missing::of(value)))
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
