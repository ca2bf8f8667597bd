//! Symbols as emissions.

use super::statistics::Statistics;
use super::{Emission, Estimate, Evidence, Gather, Inputs, LogRow};
use crate::kernel::lanes;
use crate::model::build::adopt;
use crate::model::check::{normalise, survey};
use crate::model::estimate::{LogPrior, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::cold;
use crate::numeric::math::ln;
use crate::numeric::random::Random;
use crate::numeric::rows::{fill, get, row, row_mut, rows, rows_mut, set};
use crate::numeric::score::Score;
use crate::{Error, Table};

/// The symbol for a gap. The chain advances, and no state gains on another.
pub const MISSING: u8 = 255;

/// Expected counts are summed in plain f32 for this many steps, and only then in double precision.
const BLOCK: usize = 256;

/// The probabilities of the symbols, borrowed. `N` is the number of states, or 0.
///
/// Each table has a row a symbol, so that a step reads neighbouring entries, and then the row of a
/// gap, which every state emits with probability 1.
#[derive(Clone, Copy, Debug)]
pub struct Symbols<'a, const N: usize = 0, S = f32> {
    states: usize,
    symbols: u8,
    decay: u16,
    probabilities: &'a [f32],
    logs: &'a [S],
}

impl<'a, const N: usize, S: Score> Symbols<'a, N, S> {
    /// Takes back the [`parts`](Self::parts), for exported source. A table that will not be read may
    /// be empty.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn from_parts(
        (states, symbols): (usize, u8),
        (decay, probabilities, logs): (u16, &'a [f32], &'a [S]),
    ) -> Self {
        Self { states, symbols, decay, probabilities, logs }
    }

    /// The decay and the two tables, for tools that write them out as source.
    pub const fn parts(self) -> (u16, &'a [f32], &'a [S]) {
        (self.decay, self.probabilities, self.logs)
    }

    /// The number of symbols.
    pub const fn symbols(&self) -> usize {
        self.symbols as usize
    }

    #[inline(always)]
    pub(crate) const fn sized<const K: usize>(self) -> Symbols<'a, K, S> {
        Symbols::from_parts((self.states, self.symbols), self.parts())
    }

    /// Writes one of its tables with a row a state.
    pub(crate) fn unpack(&self, table: &[f32], by_state: &mut [f32]) {
        for (state, row) in (0..self.states()).zip(rows_mut(by_state, self.symbols())) {
            let column = rows(table, self.states()).map(|symbol| get(symbol, state));
            row.iter_mut().zip(column).for_each(|(slot, entry)| *slot = entry);
        }
    }

    /// A symbol that `state` emits: [`MISSING`], if there are none.
    pub fn sample(&self, state: u8, random: &mut Random) -> u8 {
        let rows = rows(self.probabilities, self.states()).take(self.symbols());
        if self.symbols == 0 {
            MISSING
        } else {
            random.choose(rows.map(|row| get(row, state.into())))
        }
    }
}

impl<const N: usize, S: Score> Emission<S> for Symbols<'_, N, S> {
    type Input<'x> = u8;
    /// Its row of the tables, and whether it is a gap.
    type Admitted<'x> = (usize, bool);
    const ROWS: usize = 0;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, symbol: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        if symbol < self.symbols {
            return Ok((symbol.into(), false));
        }
        cold();
        if symbol == MISSING {
            Ok((self.symbols(), true))
        } else {
            Err(Error::Symbol { position: 0 })
        }
    }

    #[inline(always)]
    fn ignored((_, is_gap): Self::Admitted<'_>) -> u16 {
        is_gap.into()
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        (index, _): Self::Admitted<'x>,
        _: &'a mut [S],
    ) -> Option<LogRow<'a, S>> {
        Some(LogRow { row: row(self.logs, index, self.states())?, bounded: true })
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        if !S::FLOATS {
            return self.logs(admitted, work).map(Evidence::Logs);
        }
        let row = row(self.probabilities, admitted.0, self.states())?;
        Some(Evidence::Factors { row, decay: self.decay, moderate: self.is_moderate() })
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        self.decay <= 60
    }
}

impl<const N: usize, S: Score> Gather<S> for Symbols<'_, N, S> {
    fn fits(&self, statistics: &Statistics) -> bool {
        statistics.symbols == self.symbols()
    }

    fn check(statistics: &Statistics, symbol: u8) -> Result<(), Error> {
        let valid = symbol == MISSING || usize::from(symbol) < statistics.symbols;
        if valid { Ok(()) } else { Err(Error::Symbol { position: 0 }) }
    }

    fn add(statistics: &mut Statistics, state: usize, symbol: u8) {
        let place = usize::from(symbol) * statistics.states + state;
        if let Some(count) = statistics.counts.get_mut(place) {
            count.add(1.0);
        }
    }

    /// Adds γₜ(k) to the count of xₜ in state k.
    #[inline(always)]
    fn add_expected<'x>(
        &self,
        statistics: &mut Statistics,
        mut symbols: impl Inputs<Self::Input<'x>>,
        posteriors: &[f32],
        work: &mut [f32],
    ) {
        let (states, counts) = (self.states(), &mut *statistics.counts);
        let block = work.get_mut(..counts.len()).unwrap_or_default();
        let mut posteriors = rows(posteriors, states);
        for _ in 0..symbols.len().div_ceil(BLOCK) {
            fill(block, 0.0);
            for (symbol, posteriors) in symbols.by_ref().take(BLOCK).zip(&mut posteriors) {
                if let Some(sums) = row_mut(block, symbol.into(), states) {
                    lanes::zip_with(sums, posteriors, |sum, posterior| sum + posterior);
                }
            }
            counts.iter_mut().zip(&*block).for_each(|(count, &sum)| count.add(sum));
        }
    }
}

/// [`Symbols`] in borrowed memory, which training can change.
#[derive(Debug)]
pub struct SymbolsMut<'a> {
    pub(crate) states: usize,
    pub(crate) symbols: u8,
    pub(crate) decay: &'a mut u16,
    pub(crate) probabilities: &'a mut [f32],
    pub(crate) logs: &'a mut [f32],
}

impl SymbolsMut<'_> {
    /// The symbols as they are now.
    pub const fn view(&self) -> Symbols<'_> {
        Symbols::from_parts(
            (self.states, self.symbols),
            (*self.decay, self.probabilities, self.logs),
        )
    }

    /// Copies in checked probabilities with a row a state.
    pub(crate) const fn load(&mut self, by_state: &[f32]) {
        normalise(by_state, self.symbols as usize, self.probabilities, (1, self.states));
        let mut gap = by_state.len();
        while gap < self.probabilities.len() {
            set(self.probabilities, gap, 1.0);
            set(self.logs, gap, 0.0);
            gap += 1;
        }
    }

    /// Derives the rest from the probabilities.
    pub(crate) fn complete(&mut self) {
        *self.decay = survey(self.probabilities).0;
        self.logs.iter_mut().zip(&*self.probabilities).for_each(|(log, &p)| *log = ln(p));
    }

    /// Like [`complete`](Self::complete), with logarithms that were worked out before.
    pub(crate) const fn complete_with(&mut self, logs: &[f32]) -> Result<(), Error> {
        *self.decay = survey(self.probabilities).0;
        match adopt(logs, self.symbols as usize, (self.probabilities, self.logs), (1, self.states))
        {
            Some(row) => Err(Error::Logarithm { table: Table::Emission, row }),
            None => Ok(()),
        }
    }
}

impl Estimate for SymbolsMut<'_> {
    fn sizes(&self) -> (usize, usize, usize) {
        (self.states, self.symbols.into(), 0)
    }

    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]) {
        let (counts, pseudocount) = (&*statistics.counts, training.pseudocounts.emission);
        for state in 0..self.states {
            if let (Some(counts @ [_, ..]), Some(column)) =
                (counts.get(state..), self.probabilities.get_mut(state..))
                && !estimate(counts, column, self.states, pseudocount, false)
                && let Some(note) = notes.get_mut(state)
            {
                note.0 |= Note::EMISSION;
            }
        }
        self.complete();
    }

    fn add_prior(&mut self, training: &Training, prior: &mut LogPrior) {
        prior.add(self.logs, training.pseudocounts.emission, training.frozen.emission);
    }
}
