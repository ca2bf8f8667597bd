//! Symbols as emissions.

use super::evidence::{Emission, Evidence, Inputs, Missing, Unit};
use super::statistics::{Dimensions, Statistics};
use super::training::{Estimate, Gather};
use crate::error::{Error, Table};
use crate::kernel::lanes::zip_with;
use crate::model::check::{Strides, is_logarithm, max_halvings, normalise};
use crate::model::estimate::{Line, LogPrior, Prior, counted, estimate};
use crate::model::fixed::write_fixed_logs;
use crate::model::settings::{Note, Training};
use crate::model::sizes::symbol_words;
use crate::model::source::Source;
use crate::numeric::hint::cold;
use crate::numeric::math::ln;
use crate::numeric::random::Random;
use crate::numeric::rows::{fill, front, front_mut, get, row_mut, rows, rows_mut, set, sized_row};
use crate::numeric::score::Score;
use crate::numeric::words::{cast, cast_mut};

/// The symbol for a gap. The chain advances, and no state gains on another.
pub const MISSING: u8 = 255;

/// Expected counts are summed in plain f32 for this many steps, and only then in twice the precision.
const BLOCK: usize = 256;
/// The greatest [`max_halvings`] of probabilities that are [moderate](Emission::is_moderate).
const MODERATE: u8 = 60;

/// The probabilities of the symbols and their logarithms, borrowed. One that will not be read may be empty.
///
/// Each is stored as a word with the number of symbols and the `max_halvings`, and then a table. That has a row for
/// each symbol, so that a step reads neighbouring entries, and then the row of a gap, which every state
/// emits with probability 1. In fixed point there are only logarithms.
#[derive(Clone, Copy, Debug)]
pub struct Symbols<'a, S = f32> {
    states: usize,
    symbols: u8,
    max_halvings: u8,
    is_moderate: bool,
    pub(crate) probabilities: &'a [S],
    pub(crate) logs: &'a [S],
}

/// A symbol that has been admitted.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub(super) row: usize,
    pub(super) missing: Missing,
}

impl<'a, S: Score> Symbols<'a, S> {
    #[inline(always)]
    const fn new(states: usize, header: u32, probabilities: &'a [S], logs: &'a [S]) -> Self {
        let [symbols, max_halvings, ..] = header.to_le_bytes();
        Self {
            states,
            symbols,
            max_halvings,
            is_moderate: max_halvings <= MODERATE,
            probabilities,
            logs,
        }
    }

    /// The symbols in two records of [`symbol_words`], or in fixed point one.
    #[inline(always)]
    pub(crate) const fn over(states: usize, symbols: usize, mut words: &'a [u32]) -> Self {
        let (header, len) = (get(front(&mut words, 1), 0), symbol_words(states, symbols) - 1);
        let probabilities = if S::FLOATS { cast(front(&mut words, len)) } else { &[] };
        front(&mut words, S::FLOATS as usize);
        Self { symbols: symbols as u8, ..Self::new(states, header, probabilities, cast(words)) }
    }

    /// Takes the next record of each, of which one may be absent.
    #[inline(always)]
    pub(crate) fn read<W: Source<'a>>(
        probabilities: &mut W,
        logs: &mut W,
        states: usize,
    ) -> Option<Self> {
        let headers = [probabilities.take_words(1)?, logs.take_words(1)?];
        let header = *headers.into_iter().find_map(<[u32]>::first)?;
        let len = states * (1 + usize::from(header as u8));
        Some(Self::new(states, header, probabilities.take(len)?, logs.take(len)?))
    }

    /// The first word of each record.
    pub(crate) const fn header(&self) -> u32 {
        u32::from_le_bytes([self.symbols, self.max_halvings, 0, 0])
    }

    /// The number of symbols.
    pub const fn symbols(&self) -> usize {
        self.symbols as usize
    }

    /// Writes one of its tables with a row for each state.
    pub(crate) fn unpack(&self, table: &[S], by_state: &mut [S]) {
        for (state, row) in (0..self.states).zip(rows_mut(by_state, self.symbols())) {
            let column = rows(table, self.states).map(|symbol| get(symbol, state));
            row.iter_mut().zip(column).for_each(|(slot, entry)| *slot = entry);
        }
    }
}

impl Symbols<'_> {
    /// A symbol that `state` emits: [`MISSING`], if there are none.
    pub fn sample(&self, state: u8, random: &mut Random) -> Result<u8, Error> {
        let rows = rows(self.probabilities, self.states).take(self.symbols());
        match self.symbols {
            _ if usize::from(state) >= self.states => Err(Error::State { position: 0 }),
            0 => Ok(MISSING),
            _ => Ok(random.choose(rows.map(|row| get(row, state.into())))),
        }
    }

    /// Writes them in fixed point, in [`symbol_words`].
    pub(crate) const fn write_fixed(&self, mut words: &mut [u32]) {
        set(front_mut(&mut words, 1), 0, self.header());
        write_fixed_logs(self.logs, words);
    }
}

impl<S: Score> Emission<S> for Symbols<'_, S> {
    type Input<'x> = u8;
    type Admitted<'x> = Symbol;
    const HAS_FACTORS: bool = S::FLOATS;
    const WRITES_ROW: bool = false;

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn admit<'x>(&self, symbol: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        if symbol < self.symbols {
            return Ok(Symbol { row: symbol.into(), missing: Missing::NONE });
        }
        cold();
        match symbol {
            MISSING => Ok(Symbol { row: self.symbols(), missing: Missing::new(1, 0) }),
            _ => Err(Error::Symbol { position: 0 }),
        }
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        symbol: Self::Admitted<'x>,
        _: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        Some(Evidence::scores(
            sized_row::<N, S>(self.logs, symbol.row, self.states)?,
            symbol.missing,
        ))
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a, const N: usize>(
        &'a self,
        symbol: Self::Admitted<'x>,
        work: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        if !S::FLOATS {
            return self.scores::<N>(symbol, work);
        }
        Some(Evidence {
            row: sized_row::<N, S>(self.probabilities, symbol.row, self.states)?,
            unit: Unit::Factors {
                max_halvings: self.max_halvings.into(),
                is_moderate: self.is_moderate,
            },
            missing: symbol.missing,
        })
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        self.is_moderate || !S::FLOATS
    }

    #[inline(always)]
    fn assume_moderate(self) -> Self {
        Self { is_moderate: true, ..self }
    }
}

impl<S: Score> Gather<S> for Symbols<'_, S> {
    fn fits(&self, dimensions: Dimensions) -> bool {
        dimensions.symbols == self.symbols()
    }

    fn check(dimensions: Dimensions, symbol: u8) -> Result<(), Error> {
        let is_valid = symbol == MISSING || usize::from(symbol) < dimensions.symbols;
        if is_valid { Ok(()) } else { Err(Error::Symbol { position: 0 }) }
    }

    fn add(statistics: &mut Statistics, state: usize, symbol: u8) {
        let index = usize::from(symbol) * statistics.dimensions.states + state;
        if let Some(count) = statistics.counts.get_mut(index) {
            count.add(1.0);
        }
    }

    /// Adds γₜ(k) to the count of xₜ in state k.
    #[inline(always)]
    fn add_expected<'x, const N: usize>(
        &self,
        statistics: &mut Statistics,
        mut symbols: impl Inputs<Self::Input<'x>>,
        posteriors: &[f32],
        work: &mut [f32],
    ) {
        let (states, counts) = (if N == 0 { self.states } else { N }, &mut *statistics.counts);
        let block = work.get_mut(..counts.len()).unwrap_or_default();
        let mut posteriors = rows(posteriors, states);
        for _ in 0..symbols.len().div_ceil(BLOCK) {
            fill(block, 0.0);
            for (symbol, posteriors) in symbols.by_ref().take(BLOCK).zip(&mut posteriors) {
                if let Some(sums) = row_mut(block, symbol.into(), states) {
                    zip_with(sums, posteriors, |sum, posterior| sum + posterior);
                }
            }
            counts.iter_mut().zip(&*block).for_each(|(count, &sum)| count.add(sum));
        }
    }
}

/// [`Symbols`] in borrowed memory, which training can change.
#[derive(Debug)]
pub struct SymbolsMut<'a> {
    states: usize,
    symbols: usize,
    words: &'a mut [u32],
}

impl<'a> SymbolsMut<'a> {
    /// See [`Symbols::over`].
    pub(crate) const fn over(states: usize, symbols: usize, words: &'a mut [u32]) -> Self {
        Self { states, symbols, words }
    }

    /// The symbols as they are now.
    pub const fn view(&self) -> Symbols<'_> {
        Symbols::over(self.states, self.symbols, self.words)
    }

    /// The probabilities and the logarithms.
    const fn tables(&mut self) -> [&mut [f32]; 2] {
        let mut logs = cast_mut(self.words);
        let mut probabilities = front_mut(&mut logs, symbol_words(self.states, self.symbols));
        front_mut(&mut probabilities, 1);
        front_mut(&mut logs, 1);
        [probabilities, logs]
    }

    const fn write_headers(&mut self) {
        let header = u32::from_le_bytes([self.symbols as u8, max_halvings(self.tables()[0]), 0, 0]);
        set(self.words, 0, header);
        set(self.words, symbol_words(self.states, self.symbols), header);
    }

    /// Copies in checked probabilities with a row for each state.
    pub(crate) const fn load(&mut self, by_state: &[f32]) {
        let (states, symbols) = (self.states, self.symbols);
        let [probabilities, logs] = self.tables();
        fill(probabilities, 1.0);
        fill(logs, 0.0);
        normalise(by_state, symbols, probabilities, Strides::by_columns(states));
    }

    /// Derives the rest from the probabilities.
    pub(crate) fn complete(&mut self) {
        self.write_headers();
        let [probabilities, logs] = self.tables();
        logs.iter_mut().zip(probabilities).for_each(|(log, probability)| *log = ln(*probability));
    }

    /// Like [`complete`](Self::complete), with logarithms that were worked out before.
    pub(crate) const fn complete_with(&mut self, by_state: &[f32]) -> Result<(), Error> {
        self.write_headers();
        let (states, symbols, mut index) = (self.states, self.symbols, 0);
        let [probabilities, logs] = self.tables();
        while index < by_state.len() && symbols > 0 {
            let (state, log) = (index / symbols, get(by_state, index));
            let own = index % symbols * states + state;
            if !is_logarithm(log, get(probabilities, own)) {
                return Err(Error::Logarithm { table: Table::Emission, row: state });
            }
            set(logs, own, log + 0.0); // Never −0.
            index += 1;
        }
        Ok(())
    }
}

impl Estimate for SymbolsMut<'_> {
    fn dimensions(&self) -> Dimensions {
        Dimensions::new(self.states, self.symbols, 0)
    }

    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]) {
        let prior = Prior { pseudocount: training.pseudocounts.emission, keeps_zeros: false };
        for state in (0..self.states).filter(|_| !statistics.counts.is_empty()) {
            let line = Line::column(state, self.states);
            if !estimate(&counted(statistics.counts, line), self.tables()[0], line, prior)
                && let Some(note) = notes.get_mut(state)
            {
                note.0 |= Note::EMISSION;
            }
        }
        self.complete();
    }

    fn add_prior(&mut self, pseudocount: f32, prior: &mut LogPrior) {
        prior.add(self.view().logs.iter().copied(), pseudocount);
    }
}
