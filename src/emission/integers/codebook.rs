//! A codebook's nearest centre, in integers.
//!
//! Each feature is scaled so that plain squared distance is the codebook's weighted one, and so that
//! the widest spans 2¹³. The nearest centre is then the float codebook's, but for near ties.

use super::{MAX_FIXED_FEATURES, MISSING_FEATURE, is_within, whole, whole_range};
use crate::Error;
use crate::emission::ranges::UNBOUNDED;
use crate::emission::symbols::{MISSING, Symbols};
use crate::emission::{Emission, LogRow, codebook::CodebookView};
use crate::numeric::rows::rows;

/// The bits that scaling drops from a product, and those that it keeps.
const DROPPED: u32 = 19;
const KEPT: u32 = 13;
/// A reading is taken to be at most this many times the span of the centres beyond them.
const MARGIN: f64 = 2.0;

/// Readings by way of a codebook's symbols, in fixed point. `N` is the number of states, or 0.
///
/// For each feature the table has its valid range, the range that it is clamped to, and its scale.
/// Then it has a row for each centre.
#[derive(Clone, Copy, Debug)]
pub struct FixedCodebook<'a, const N: usize = 0> {
    table: &'a [i32],
    symbols: Symbols<'a, N, i32>,
}

impl<'a, const N: usize> FixedCodebook<'a, N> {
    /// Takes a table that [`write`](Self::write) made, and the model's symbols.
    #[inline(always)]
    pub const fn from_table(table: &'a [i32], symbols: Symbols<'a, N, i32>) -> Self {
        Self { table, symbols }
    }
}

/// The nearest centre, and how many features are missing, and wild.
#[inline(never)]
fn nearest(table: &[i32], reading: &[i32]) -> Option<(u8, u16, u16)> {
    let (features, centres) = table.split_at_checked(5 * reading.len())?;
    let (mut scaled, mut missing, mut wild) =
        (heapless::Vec::<i16, MAX_FIXED_FEATURES>::new(), 0, 0);
    for (&value, &[least, greatest, low, high, scale]) in reading.iter().zip(features.as_chunks().0)
    {
        let (counts, past) =
            (is_within(value, [least, greatest]), value.max(low).min(high).wrapping_sub(low));
        (missing, wild) =
            (missing + u16::from(!counts), wild + u16::from(!counts && value != MISSING_FEATURE));
        scaled
            .push(if counts { (past.wrapping_mul(scale) as u32 >> DROPPED) as i16 } else { -1 })
            .ok()?;
    }
    let mut best = (MISSING, u32::MAX);
    for (symbol, centre) in (0..MISSING)
        .zip(rows(centres, reading.len()))
        .filter(|_| usize::from(missing) < reading.len())
    {
        let gaps = scaled
            .iter()
            .zip(centre)
            .filter(|(value, _)| **value >= 0)
            .map(|(&value, centre)| centre.wrapping_sub(value.into()));
        let distance = gaps.fold(0_u32, |sum, gap| sum.wrapping_add(gap.wrapping_mul(gap) as u32));
        if distance < best.1 {
            best = (symbol, distance);
        }
    }
    Some((best.0, missing, wild))
}

impl FixedCodebook<'_> {
    /// Writes the table for a codebook whose readings come in whole `units`.
    ///
    /// # Errors
    /// [`Error::Size`] for too many features, or [`Error::Parameter`] with one whose unit is too coarse
    /// or too fine for it.
    pub fn write(
        codebook: &CodebookView,
        units: &[f64],
        table: &mut impl Extend<i32>,
    ) -> Result<(), Error> {
        let (centres, weights) = codebook.parameters();
        if units.len() != weights.len() || units.len() > MAX_FIXED_FEATURES {
            return Err(Error::Size);
        }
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
            table.extend(whole_range(*codebook.ranges().get(row).unwrap_or(&UNBOUNDED), unit));
            table.extend([whole(low), whole(high), scale as u32 as i32]);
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

impl<const N: usize> Emission<i32> for FixedCodebook<'_, N> {
    type Input<'x> = &'x [i32];
    /// The symbol's row, and how many features are missing, and wild.
    type Admitted<'x> = (usize, u16, u16);
    const ROWS: usize = 0;

    #[inline(always)]
    fn states(&self) -> usize {
        self.symbols.states()
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let table = Some(self.table)
            .filter(|table| table.len() == (5 + self.symbols.symbols()) * reading.len());
        let (symbol, missing, wild) =
            table.and_then(|table| nearest(table, reading)).ok_or(Error::Size)?;
        Ok((self.symbols.admit(symbol)?.0, missing, wild))
    }

    #[inline(always)]
    fn ignored((_, missing, _): Self::Admitted<'_>) -> u16 {
        missing
    }

    #[inline(always)]
    fn wild((.., wild): Self::Admitted<'_>) -> u16 {
        wild
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [i32],
    ) -> Option<LogRow<'a, i32>> {
        self.symbols.logs((admitted.0, false), work)
    }
}
