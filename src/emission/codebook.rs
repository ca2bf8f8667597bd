//! Vector quantisation: a reading becomes the symbol of the nearest centre.

use super::ranges::{self, Range, UNBOUNDED, is_within};
use super::symbols::{MISSING, Symbols};
use super::{Emission, Evidence, LogRow, MAX_FEATURES, check_range};
use crate::Error;
use crate::model::check::MAX_SYMBOLS;
use crate::model::settings::LEAST;
use crate::numeric::math::greatest;
use crate::numeric::rows::rows;

/// A borrowed [`Codebook`](crate::Codebook).
#[derive(Clone, Copy, Debug)]
pub struct CodebookView<'a> {
    /// One row a symbol.
    centres: &'a [f32],
    weights: &'a [f32],
    /// One a feature, or none at all.
    ranges: &'a [Range],
}

impl<'a> CodebookView<'a> {
    /// See [`Codebook::with_weights`](crate::Codebook::with_weights).
    pub const fn new(
        symbols: usize,
        centres: &'a [f32],
        weights: &'a [f32],
    ) -> Result<Self, Error> {
        let features = weights.len();
        if !matches!((symbols, features), (1..=MAX_SYMBOLS, 1..=MAX_FEATURES))
            || centres.len() != symbols * features
        {
            return Err(Error::Size);
        }
        if check_range(weights, features, LEAST, 1.0 / LEAST).is_err() {
            return Err(Error::Setting);
        }
        match check_range(centres, features, f32::MIN, f32::MAX) {
            Ok(()) => Ok(Self { centres, weights, ranges: &[] }),
            Err(error) => Err(error),
        }
    }

    #[inline(always)]
    pub(crate) const fn trusted(
        centres: &'a [f32],
        weights: &'a [f32],
        ranges: &'a [Range],
    ) -> Self {
        Self { centres, weights, ranges }
    }

    /// See [`Codebook::with_ranges`](crate::Codebook::with_ranges).
    pub const fn with_ranges(self, ranges: &'a [Range]) -> Result<Self, Error> {
        match ranges::check(self.weights.len(), ranges) {
            Ok(()) => Ok(Self { ranges, ..self }),
            Err(error) => Err(error),
        }
    }

    /// The centres and the weights.
    pub(super) const fn parameters(&self) -> (&'a [f32], &'a [f32]) {
        (self.centres, self.weights)
    }

    /// Each feature's valid range, unless it has none.
    pub const fn ranges(&self) -> &'a [Range] {
        self.ranges
    }

    /// See [`Codebook::symbol`](crate::Codebook::symbol).
    pub fn symbol(&self, reading: &[f32]) -> Result<u8, Error> {
        match self.nearest(reading)? {
            (_, 1..) if !reading.iter().all(|value| value.is_finite()) => Err(Error::Reading),
            (symbol, _) => Ok(symbol),
        }
    }

    /// Whether a feature's value is in its range.
    #[inline(always)]
    fn counts(&self, feature: usize, value: f32) -> bool {
        is_within(value, self.ranges.get(feature).unwrap_or(&UNBOUNDED))
    }

    /// How many features of a reading count as missing.
    #[inline(always)]
    pub fn ignored(&self, reading: &[f32]) -> usize {
        reading.iter().enumerate().filter(|&(feature, &value)| !self.counts(feature, value)).count()
    }

    /// The symbol by the features that are in range, and how many are not. With none it is a gap.
    #[inline(never)]
    pub fn nearest(&self, reading: &[f32]) -> Result<(u8, u16), Error> {
        let missing = self.ignored(reading);
        if reading.len() != self.weights.len() {
            return Err(Error::Size);
        } else if missing == reading.len() {
            return Ok((MISSING, missing as u16));
        }
        // It may overflow to −∞, but with positive weights is never NaN.
        let closeness = |centre: &[f32]| {
            let terms = reading.iter().zip(centre).zip(self.weights);
            let terms = terms
                .enumerate()
                .filter(|&(feature, ((&x, _), _))| missing == 0 || self.counts(feature, x));
            terms.fold(0.0, |sum, (_, ((x, centre), weight))| {
                sum - (x - centre) * weight * (x - centre)
            })
        };
        match greatest(rows(self.centres, reading.len()).map(closeness)) {
            (_, f32::NEG_INFINITY) => Err(Error::Reading),
            (symbol, _) => Ok((symbol as u8, missing as u16)),
        }
    }
}

/// Readings, by way of a codebook's symbols.
#[derive(Clone, Copy, Debug)]
pub struct Quantised<'a, const N: usize = 0>(pub CodebookView<'a>, pub Symbols<'a, N>);

impl<const N: usize> Emission for Quantised<'_, N> {
    type Input<'x> = &'x [f32];
    /// The symbol's row, how many features are missing, and the reading.
    type Admitted<'x> = (usize, u16, &'x [f32]);
    const ROWS: usize = 0;

    #[inline(always)]
    fn states(&self) -> usize {
        self.1.states()
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let (symbol, missing) = self.0.nearest(reading)?;
        Ok((self.1.admit(symbol)?.0, missing, reading))
    }

    #[inline(always)]
    fn ignored((_, missing, _): Self::Admitted<'_>) -> u16 {
        missing
    }

    #[inline(always)]
    fn wild((_, missing, reading): Self::Admitted<'_>) -> u16 {
        let empty = reading.iter().filter(|value| missing > 0 && value.is_nan()).count();
        missing.saturating_sub(empty as u16)
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<LogRow<'a>> {
        self.1.logs((admitted.0, false), work)
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<Evidence<'a>> {
        self.1.evidence((admitted.0, false), work)
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        self.1.is_moderate()
    }
}
