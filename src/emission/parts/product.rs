//! Parts as one emission: ln b(k, x) is the sum of theirs.

use super::Part;
use crate::Error;
use crate::emission::ranges::{WILD, count_missing, is_within};
use crate::emission::{Emission, Gather, LogRow};
use crate::kernel::lanes;
use crate::numeric::cold;
use crate::numeric::rows::fill;

/// An emission of several parts. A reading has the first one's features, then the second's, and so on.
/// A symbol is its number. `N` is the number of states, or 0.
#[derive(Debug)]
pub struct Product<'a, P, const N: usize = 0> {
    states: usize,
    parts: &'a [P],
}

impl<P, const N: usize> Clone for Product<'_, P, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, const N: usize> Copy for Product<'_, P, N> {}

impl<'a, P: Part, const N: usize> Product<'a, P, N> {
    /// Joins parts for so many states. Any other number is refused when they score a reading.
    #[inline(always)]
    pub const fn new(states: usize, parts: &'a [P]) -> Self {
        Self { states, parts }
    }

    /// Its parts.
    pub const fn parts(&self) -> &'a [P] {
        self.parts
    }

    /// The numbers in a reading.
    #[inline(always)]
    pub fn features(&self) -> usize {
        self.parts.iter().map(|part| usize::from(part.view().sizes.features)).sum()
    }

    /// Writes each state's score for a reading, and returns how many features count as missing: those
    /// that are NaN or outside their range. Each number outside its range lowers every score by 50.
    ///
    /// # Errors
    /// [`Error::Size`] or [`Error::Buffer`].
    pub fn write_scores(&self, reading: &[f32], scores: &mut [f32]) -> Result<usize, Error> {
        let (admitted, scores) = (self.admit(Some(reading))?, scores.get_mut(..self.states()));
        self.logs(admitted, scores.ok_or(Error::Buffer)?).map(|_| admitted.1).ok_or(Error::Size)
    }

    /// The same as a row, for any method of [`Hmm`](crate::Hmm). `N` must be the number of states.
    pub fn scores(&self, reading: &[f32]) -> Result<[f32; N], Error> {
        let mut scores = [0.0; N];
        self.write_scores(reading, &mut scores).map(|_| scores)
    }

    /// Calls each part, so that one copy serves every size and every stream.
    #[inline(never)]
    fn add_all(
        parts: &[P],
        (mut reading, missing): (&[f32], usize),
        scores: &mut [f32],
    ) -> Option<()> {
        fill(scores, 0.0);
        for part in parts.iter().take(if reading.is_empty() { 0 } else { parts.len() }) {
            let part = part.view();
            let own = reading.split_off(..part.sizes.features.into())?;
            if usize::from(part.sizes.states) != scores.len() {
                return None;
            }
            // A part with no feature adds exactly nothing, as a gap does.
            if missing == 0 || count_missing(own, part.ranges()) < own.len() {
                (part.scorer)(&part, own, missing == 0, scores)?;
            }
            if missing != 0 {
                cold();
                let wild = own
                    .iter()
                    .zip(part.ranges())
                    .filter(|&(&x, range)| !is_within(x, range) && !x.is_nan());
                wild.for_each(|_| scores.iter_mut().for_each(|score| *score -= f32::from(WILD)));
            }
        }
        Some(())
    }

    #[inline(never)]
    fn count_missing(parts: &[P], mut reading: &[f32]) -> Option<usize> {
        let mut missing = 0;
        for part in parts {
            let ranges = part.view().ranges();
            let own = reading.split_off(..ranges.len())?;
            if !lanes::all_within(own, ranges) {
                missing += count_missing(own, ranges);
            }
        }
        reading.is_empty().then_some(missing)
    }
}

impl<P: Part, const N: usize> Emission for Product<'_, P, N> {
    /// `None` is a gap.
    type Input<'x> = Option<&'x [f32]>;
    /// The reading, and how many features are missing.
    type Admitted<'x> = (&'x [f32], usize);
    const ROWS: usize = 1;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        match reading {
            Some(reading) => {
                Ok((reading, Product::<P>::count_missing(self.parts, reading).ok_or(Error::Size)?))
            }
            None => Ok((&[], self.features())),
        }
    }

    #[inline(always)]
    fn ignored((_, missing): Self::Admitted<'_>) -> u16 {
        missing as u16
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<LogRow<'a>> {
        let scores = work.get_mut(..self.states())?;
        Product::<P>::add_all(self.parts, admitted, scores)?;
        Some(LogRow { row: scores, bounded: false })
    }
}

/// Each part keeps its own sums, so the counts take only the chain's.
impl<P: Part, const N: usize> Gather for Product<'_, P, N> {}
