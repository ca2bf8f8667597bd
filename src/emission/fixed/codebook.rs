//! A codebook's nearest centre, in integers.
//!
//! Each feature is scaled so that plain squared distance is the codebook's weighted one, and so that
//! the widest spans 2¹³. The nearest centre is then the float codebook's, but for near ties.

use super::units::{MAX_FIXED_FEATURES, MISSING_FEATURE, is_within, whole, whole_range};
use crate::emission::codebook::{CodebookView, Nearest, Quantiser};
use crate::emission::evidence::Missing;
use crate::emission::ranges::UNBOUNDED;
use crate::emission::symbols::MISSING;
use crate::error::Error;
use crate::model::source::Source;
use crate::numeric::rows::rows;
use crate::numeric::words::{flat, words};

/// The bits that scaling drops from a product, and those that it keeps.
const DROPPED: u32 = 19;
const KEPT: u32 = 13;
/// A reading is taken to be at most this many times the span of the centres beyond them.
const MARGIN: f64 = 2.0;

words! {
    /// One feature. Its place is (x − `low`)·`scale` / 2^[`DROPPED`], once x has been clamped to `low` and `high`.
    struct Axis {
        /// The least valid value and the greatest.
        range: [i32; 2],
        low: i32,
        high: i32,
        scale: i32,
    }
}

/// A codebook in fixed point.
///
/// The record has its numbers of symbols and of features. Then it has an `Axis` for each feature, and a row for
/// each centre.
#[derive(Clone, Copy, Debug)]
pub struct FixedCodebook<'a> {
    symbols: usize,
    features: &'a [Axis],
    centres: &'a [i32],
}

impl<'a> Quantiser<'a> for FixedCodebook<'a> {
    type Score = i32;

    #[inline(always)]
    fn read(source: &mut impl Source<'a>) -> Option<Self> {
        let symbols = usize::from(source.word()? as u8);
        let features = usize::from(source.word()? as u8);
        let each = source.take(size_of::<Axis>() / 4 * features)?;
        Some(Self { symbols, features: each, centres: source.take(symbols * features)? })
    }

    fn is_sound(&self) -> bool {
        self.symbols > 0 && (1..=MAX_FIXED_FEATURES).contains(&self.features.len())
    }

    fn symbols(&self) -> usize {
        self.symbols
    }

    fn features(&self) -> usize {
        self.features.len()
    }

    #[inline(never)]
    fn nearest(&self, reading: &[i32]) -> Result<Nearest, Error> {
        if reading.len() != self.features.len() {
            return Err(Error::Size);
        }
        let mut scaled = heapless::Vec::<i16, MAX_FIXED_FEATURES>::new();
        let mut missing = Missing::NONE;
        for (&value, &Axis { range, low, high, scale }) in reading.iter().zip(self.features) {
            let past = value.max(low).min(high).wrapping_sub(low);
            let mut place = (past.wrapping_mul(scale) as u32 >> DROPPED) as i16;
            if !is_within(value, range) {
                missing = missing.and(Missing::new(1, (value != MISSING_FEATURE).into()));
                place = -1;
            }
            scaled.push(place).map_err(|_| Error::Size)?;
        }
        let (mut symbol, mut least) = (MISSING, u32::MAX);
        let centres = rows(self.centres, reading.len()).filter(|_| missing.count() < reading.len());
        for (index, centre) in (0..MISSING).zip(centres) {
            let present = scaled.iter().zip(centre).filter(|(value, _)| **value >= 0);
            let gaps = present.map(|(&value, centre)| centre.wrapping_sub(value.into()));
            let distance =
                gaps.fold(0_u32, |sum, gap| sum.wrapping_add(gap.wrapping_mul(gap) as u32));
            if distance < least {
                (symbol, least) = (index, distance);
            }
        }
        Ok(Nearest { symbol, missing })
    }
}

impl FixedCodebook<'_> {
    /// Writes the record for a codebook whose readings come in whole `units`.
    ///
    /// # Errors
    /// [`Error::Size`] for too many features, or [`Error::Parameter`] with one whose unit is too coarse
    /// or too fine for it.
    pub fn write(
        codebook: &CodebookView,
        units: &[f64],
        table: &mut impl Extend<i32>,
    ) -> Result<(), Error> {
        let CodebookView { centres, weights, ranges } = *codebook;
        if units.len() != weights.len() || units.len() > MAX_FIXED_FEATURES {
            return Err(Error::Size);
        }
        table.extend([codebook.symbols() as i32, units.len() as i32]);
        // A feature's least centre and their span, in units, and the weight of one unit's distance.
        let features = units.iter().zip(weights).enumerate().map(|(feature, (unit, &weight))| {
            let own = centres
                .iter()
                .skip(feature)
                .step_by(units.len())
                .map(|&centre| f64::from(centre) / unit);
            let least = own.clone().fold(f64::MAX, f64::min);
            (least, own.fold(least, f64::max) - least, libm::sqrt(weight.into()) * unit)
        });
        let widest = features.clone().map(|(_, span, root)| span * root).fold(0.0, f64::max);
        let clamped = features.clone().map(|(least, span, root)| {
            let ends =
                [libm::floor(least - MARGIN * span), libm::ceil(least + (1.0 + MARGIN) * span)];
            (ends, if span > 0.0 { root } else { 0.0 })
        });
        let longest = clamped
            .clone()
            .map(|([low, high], root)| (high - low) * root)
            .fold(f64::MIN_POSITIVE, f64::max);
        let scaled = clamped.map(|(ends, root)| {
            (ends, libm::floor(root / longest * f64::from(u32::MAX >> (32 - DROPPED - KEPT))))
        });
        for (row, (((_, span, root), ([low, high], scale)), &unit)) in
            features.zip(scaled.clone()).zip(units).enumerate()
        {
            let matters = span * root > widest / 100.0;
            if low.abs().max(high.abs()) >= f64::from(1 << 30)
                || (matters && (span < 0.5 || scale < 100.0))
            {
                return Err(Error::Parameter { row });
            }
            let range = whole_range(*ranges.get(row).unwrap_or(&UNBOUNDED), unit);
            let axis =
                Axis { range, low: whole(low), high: whole(high), scale: scale as u32 as i32 };
            table.extend(flat(&axis).iter().copied());
        }
        for centre in rows(centres, units.len()) {
            // Half of a step less, because a reading is rounded down.
            let place = |((&centre, unit), ([low, _], scale)): ((&f32, &f64), ([f64; 2], f64))| {
                (f64::from(centre) / unit - low) * scale / f64::from(1 << DROPPED) - 0.5
            };
            table.extend(centre.iter().zip(units).zip(scaled.clone()).map(place).map(whole));
        }
        Ok(())
    }
}
