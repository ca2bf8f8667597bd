//! Evidence that has been worked out already, so that all kinds can share one copy of a stream's code.

use super::{Emission, Evidence, LogRow};
use crate::Error;
use crate::numeric::score::Score;

/// [`Ready`] holds factors, logarithms of a model's own probabilities, or scores of any size.
pub const FACTORS: u8 = 0;
pub const LOGS: u8 = 1;
pub const SCORES: u8 = 2;

/// One observation's evidence, of a `KIND` that the compiler knows. It is its own input.
#[derive(Clone, Copy)]
pub struct Ready<'a, S, const KIND: u8> {
    pub row: &'a [S],
    pub decay: u16,
    pub ignored: u16,
    pub wild: u16,
}

impl<S: Score, const KIND: u8> Emission<S> for Ready<'_, S, KIND> {
    type Input<'x> = ();
    type Admitted<'x> = (u16, u16);
    const ROWS: usize = 0;

    #[inline(always)]
    fn states(&self) -> usize {
        self.row.len()
    }

    #[inline(always)]
    fn admit<'x>(&self, (): Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        Ok((self.ignored, self.wild))
    }

    #[inline(always)]
    fn ignored((ignored, _): (u16, u16)) -> u16 {
        ignored
    }

    #[inline(always)]
    fn wild((_, wild): (u16, u16)) -> u16 {
        wild
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(&'a self, _: Self::Admitted<'x>, _: &'a mut [S]) -> Option<LogRow<'a, S>> {
        (KIND != FACTORS).then_some(LogRow { row: self.row, bounded: KIND == LOGS })
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        let (row, decay) = (crate::numeric::words::cast(self.row), self.decay);
        let factors = Evidence::Factors { row, decay, moderate: false };
        Some(self.logs(admitted, work).map_or(factors, Evidence::Logs))
    }
}
