//! From a reading's columns to their signals, and what becomes of those that are missing or wild.

use crate::emission::fixed::units::MISSING_FEATURE;
use crate::numeric::score::Score;
use crate::numeric::words::words;

/// The most columns that a front end reads.
pub const MAX_COLUMNS: usize = 32;

words! {
    /// A column's signal is `offset` + `gain`·(x − `least`).
    pub struct Column<S> {
        /// The least valid value.
        pub least: S,
        /// How far above that the greatest is.
        pub width: S,
        /// In fixed point it is out of 2³², and applies after the shift.
        pub gain: S,
        /// In fixed point, the places by which x − `least` moves up.
        pub shift: u32,
        /// The signal of `least`.
        pub offset: i32,
    }
}

words! {
    /// Values beyond a column's range that a sensor could give. If they last, they count as the end of the range.
    pub struct Interval<S> {
        /// The number of the column.
        pub column: u32,
        /// The least of them and the greatest.
        pub range: [S; 2],
        /// The signal of that end.
        pub signal: i32,
    }
}

/// One number of a reading, or of the features: `f32`, or `i32` in whole units.
pub trait Number: Score {
    /// One that is not there.
    const MISSING: Self;

    /// Whether it is that.
    fn is_missing(self) -> bool;
    /// What a column's signal is above its offset, for a value so far above its least.
    fn amplified(self, column: &Column<Self>) -> i32;
    /// A signal, of which 1 stands for `unit`.
    fn feature(signal: i32, unit: Self) -> Self;
}

impl Number for f32 {
    const MISSING: Self = Self::NAN;

    #[inline(always)]
    fn is_missing(self) -> bool {
        self.to_bits() << 1 > Self::INFINITY.to_bits() << 1
    }

    #[inline(always)]
    fn amplified(self, column: &Column<Self>) -> i32 {
        (self * column.gain) as i32
    }

    #[inline(always)]
    fn feature(signal: i32, unit: Self) -> Self {
        signal as Self * unit
    }
}

impl Number for i32 {
    const MISSING: Self = MISSING_FEATURE;

    #[inline(always)]
    fn is_missing(self) -> bool {
        self == MISSING_FEATURE
    }

    #[inline(always)]
    fn amplified(self, column: &Column<Self>) -> i32 {
        let shifted = (self as u32).wrapping_shl(column.shift);
        ((u64::from(shifted) * u64::from(column.gain as u32)) >> 32) as Self
    }

    #[inline(always)]
    fn feature(signal: i32, _: Self) -> Self {
        signal
    }
}

impl<S: Number> Column<S> {
    /// The signal for a value, if the value is in range.
    #[inline(always)]
    pub fn signal(&self, value: S) -> Option<i32> {
        // NaN and any negative difference have greater bits than the width.
        let above = value.wrapping_minus(self.least);
        (above.bits() <= self.width.bits()).then(|| above.amplified(self).wrapping_add(self.offset))
    }
}

/// Writes the signal of each column that is in range, and returns a bit for each other.
#[inline(always)]
pub fn take_in<S: Number>(
    columns: &[Column<S>],
    reading: &[S],
    signals: &mut [i32],
) -> Option<u32> {
    let reading = reading.get(..columns.len())?;
    let signals = signals.get_mut(..columns.len())?;
    let mut lacking = 0;
    for (index, ((column, value), signal)) in columns.iter().zip(reading).zip(signals).enumerate() {
        if let Some(own) = column.signal(*value) {
            *signal = own;
        } else {
            crate::numeric::hint::cold();
            lacking |= 1_u32.wrapping_shl(index as u32);
        }
    }
    Some(lacking)
}

/// Of the columns with a bit in `lasting`, moves each that is in an interval to the end of its range, and
/// returns their bits.
#[inline(never)]
pub fn clamp<S: Number>(
    intervals: &[Interval<S>],
    lasting: u32,
    reading: &[S],
    signals: &mut [i32],
) -> u32 {
    let mut clamped = 0;
    for &Interval { column, range: [least, greatest], signal } in intervals {
        if lasting.wrapping_shr(column) & 1 != 0
            && reading.get(column as usize).is_some_and(|&own| own >= least && own <= greatest)
            && let Some(own) = signals.get_mut(column as usize)
        {
            (*own, clamped) = (signal, clamped | 1_u32.wrapping_shl(column));
        }
    }
    clamped
}

words! {
    /// Which columns have been missing or wild.
    pub(super) struct Gaps {
        /// 1 if the latest reading had every column.
        pub is_steady: u32,
        /// 1 after any reading.
        pub has_begun: u32,
        /// A bit for each column that the latest lacked, and their number.
        pub lacking: u32,
        pub ignored: u32,
        /// A bit for each column that has ever counted.
        seen: u32,
    }
}

impl Gaps {
    /// Takes note of a reading. Returns whether a column counts for the first time, so that levels must start afresh.
    #[inline(never)]
    pub fn note(&mut self, lacking: u32, clamped: u32, misses: &mut [u32]) -> bool {
        let (missed, seen) = (lacking & !clamped, self.seen);
        let ignored = lacking.count_ones();
        for (column, own) in misses.iter_mut().enumerate() {
            *own = own.wrapping_add(missed.wrapping_shr(column as u32) & 1);
        }
        let is_steady = (lacking == 0).into();
        *self = Self { is_steady, has_begun: 1, lacking, ignored, seen: seen | !missed };
        self.seen != seen
    }
}

/// A bit for each column that has missed over half of so many readings. The counts start again.
#[inline(always)]
pub fn lost(misses: &mut [u32], readings: u32) -> u32 {
    let bit = |lost: u32, own: &mut u32| lost << 1 | u32::from(core::mem::take(own) > readings / 2);
    misses.iter_mut().rev().fold(0, bit)
}
