//! A chain's tables, as Rust, C and an image all hold them.
//!
//! Each table stands alone, so a program pays only for those that it reads. They are made of rows with an
//! entry for each state. The transitions are a [`Matrix`].
//!
//! | Table | Rows | Read by |
//! |---|---|---|
//! | Probabilities | π, a, and ln π if the chain mixes | The sum-product step |
//! | Transposed | a, dense, with a row for each destination, unless it is a band that does not mix | Backward passes |
//! | End | e, the probability that the last observation comes from each state, if it has them | Training |
//! | Logs | ln π, ln a, ln e | The mixing max-plus step, and whatever needs single entries |
//! | Thresholds | See [`Pruned`] | The mixing max-plus step |
//! | Costs | The logs as costs, unless the chain mixes | Both wide steps |
//!
//! In fixed point, logs are in Q16. Only a chain that mixes has probabilities there. They are short
//! floats, with a row for each destination if the chain is dense, and without ln π.

use super::shape::{Family, Shape};
use super::source::Source;
use crate::error::Error;
use crate::kernel::matrix::Matrix;
use crate::kernel::pruned::Pruned;
use crate::kernel::target::{MAX_HELD, is_held};
use crate::numeric::random::Random;
use crate::numeric::rows::{copy, get, rows_mut};
use crate::numeric::score::Score;
use crate::numeric::words::cast;

/// A chain, borrowed. A table that will not be read may be empty.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a, S = f32> {
    pub(crate) shape: Shape,
    pub(crate) offsets: &'a [u32],
    pub(crate) probabilities: &'a [S],
    pub(crate) transposed: &'a [f32],
    pub(crate) end: &'a [f32],
    pub(crate) logs: &'a [S],
    pub(crate) thresholds: &'a [u32],
    pub(crate) costs: &'a [i32],
}

/// The rows of one table.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a, T> {
    pub start: &'a [T],
    pub transitions: Matrix<'a, T>,
    /// The row after the transitions: [`log_start`](Self::log_start) or [`end`](Self::end).
    last: &'a [T],
}

impl<'a, T> Table<'a, T> {
    /// A table with no row after the transitions.
    #[inline(always)]
    pub fn new(start: &'a [T], transitions: Matrix<'a, T>) -> Self {
        Self { start, transitions, last: &[] }
    }

    /// In the table of probabilities, ln π. It is empty unless the chain mixes and is in f32.
    #[inline(always)]
    pub fn log_start(&self) -> &'a [T] {
        self.last
    }

    /// In the tables of logs and of costs, ln e. It is empty unless the chain has end probabilities.
    #[inline(always)]
    pub fn end(&self) -> &'a [T] {
        self.last
    }
}

/// Where each of a chain's tables is read from. Its shape is followed by its diagonals' offsets.
#[derive(Clone, Copy, Debug)]
pub struct ChainSources<W> {
    pub shapes: W,
    pub probabilities: W,
    pub transposed: W,
    pub end: W,
    pub logs: W,
    pub thresholds: W,
    pub costs: W,
}

impl<'a, S: Score> Chain<'a, S> {
    /// Takes the next chain, which is known to be in a family and to have `N` states unless that is 0.
    #[inline(always)]
    pub(crate) fn read<const N: usize>(
        sources: &mut ChainSources<impl Source<'a>>,
        family: Family,
    ) -> Option<Self> {
        let shape = Shape::of_word(sources.shapes.word()?).assuming::<N>(family);
        let lengths = shape.lengths(S::FLOATS);
        Some(Self {
            shape,
            offsets: sources.shapes.take(shape.diagonals)?,
            probabilities: sources.probabilities.take(lengths.probabilities)?,
            transposed: sources.transposed.take(lengths.transposed)?,
            end: sources.end.take(lengths.end)?,
            logs: sources.logs.take(lengths.logs)?,
            thresholds: sources.thresholds.take(lengths.thresholds)?,
            costs: sources.costs.take(lengths.costs)?,
        })
    }

    /// This chain, if it is in a family and has `N` states or that is 0, for code that assumes so.
    #[inline(always)]
    pub(crate) fn narrowed<const N: usize>(&self, family: Family) -> Option<Self> {
        let suits = self.shape.is_in(family) && (N == 0 || N == self.shape.states);
        let shape = suits.then_some(self.shape.assuming::<N>(family))?;
        Some(Self { shape, offsets: self.offsets.get(..shape.diagonals)?, ..*self })
    }

    /// This dense chain of `N` states. If a loop can keep its probabilities in registers, they are a copy in `held`.
    #[inline(always)]
    pub(crate) fn held<const N: usize>(
        self,
        held: &'a mut [S; MAX_HELD * (MAX_HELD + 2)],
    ) -> Option<Self> {
        let probabilities =
            self.probabilities.get(..self.shape.lengths(S::FLOATS).probabilities)?;
        if !(is_held::<N>() && S::FLOATS) {
            return Some(Self { probabilities, ..self });
        }
        copy(probabilities, held);
        Some(Self { probabilities: held.get(..probabilities.len())?, ..self })
    }

    /// The chain's shape.
    #[inline(always)]
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of states.
    #[inline(always)]
    pub const fn states(&self) -> usize {
        self.shape.states
    }

    #[inline(always)]
    fn table<T: Copy>(&self, mut entries: &'a [T], has_last: bool) -> Option<Table<'a, T>> {
        let (states, offsets) = (self.states(), self.offsets);
        let start = entries.split_off(..states)?;
        let transitions = entries.split_off(..self.shape.rows() * states)?;
        let last = if has_last { entries.get(..states)? } else { &[] };
        Some(Table { start, transitions: Matrix { states, offsets, entries: transitions }, last })
    }

    #[inline(always)]
    pub(crate) fn probabilities(&self) -> Option<Table<'a, S>> {
        self.table(self.probabilities, S::FLOATS && self.shape.mixes)
    }

    #[inline(always)]
    pub(crate) fn logs(&self) -> Option<Table<'a, S>> {
        self.table(self.logs, self.shape.ends)
    }

    #[inline(always)]
    pub(crate) fn costs(&self) -> Option<Table<'a, i32>> {
        self.table(self.costs, self.shape.ends)
    }

    #[inline(always)]
    pub(crate) fn transposed(&self) -> Option<Matrix<'a, f32>> {
        let entries = self.transposed.get(..self.states() * self.states())?;
        Some(Matrix::dense(entries, self.states()))
    }

    #[inline(always)]
    pub(crate) fn pruned(&self) -> Option<Pruned<'a, S>> {
        let table = self.thresholds.get(..self.shape.lengths(S::FLOATS).thresholds)?;
        let (stays, thresholds) = table.split_at_checked(self.states()).unwrap_or_default();
        Some(Pruned { matrix: self.logs()?.transitions, stays: cast(stays), thresholds })
    }

    /// ln a(source, destination).
    pub(crate) fn log(&self, source: usize, destination: usize) -> S {
        let entry = self.logs().and_then(|logs| logs.transitions.entry(source, destination));
        entry.unwrap_or(S::IMPOSSIBLE)
    }

    /// Writes ln π, and ln a with a row for each source.
    pub(crate) fn unpack_logs(&self, start: &mut [S], transition: &mut [S]) {
        copy(self.logs.get(..self.states()).unwrap_or_default(), start);
        unpack(transition, self.states(), |source, destination| self.log(source, destination));
    }

    /// Whether every path starts in the first state, stays or moves on by one, and ends in the last.
    pub fn is_linear(&self) -> bool {
        let only = |row: &[S], state| {
            !row.is_empty()
                && row.iter().enumerate().all(|(k, log)| log.is_possible() == (k == state))
        };
        let logs = self.logs().filter(|_| self.shape.is_left_to_right);
        logs.is_some_and(|logs| only(logs.start, 0) && only(logs.end(), self.states() - 1))
    }

    /// Finds the first state that the chain does not have.
    pub fn check_path(&self, path: &[u8]) -> Result<(), Error> {
        match path.iter().position(|&state| usize::from(state) >= self.states()) {
            Some(position) => Err(Error::State { position }),
            None => Ok(()),
        }
    }
}

fn unpack<T>(table: &mut [T], states: usize, entry: impl Fn(usize, usize) -> T) {
    for (source, row) in rows_mut(table, states).enumerate() {
        row.iter_mut().enumerate().for_each(|(state, slot)| *slot = entry(source, state));
    }
}

impl<'a> Chain<'a> {
    /// π.
    pub fn start(&self) -> &'a [f32] {
        self.probabilities.get(..self.states()).unwrap_or_default()
    }

    /// a(source, destination).
    pub fn transition(&self, source: usize, destination: usize) -> f32 {
        let entry = match self.transposed() {
            Some(transposed) => transposed.entry(destination, source),
            None => self.probabilities().and_then(|own| own.transitions.entry(source, destination)),
        };
        entry.unwrap_or(0.0)
    }

    /// The end probabilities, or else an empty row.
    pub const fn end(&self) -> &'a [f32] {
        self.end
    }

    /// Writes π, and a with a row for each source.
    pub(crate) fn unpack(&self, start: &mut [f32], transition: &mut [f32]) {
        copy(self.start(), start);
        unpack(transition, self.states(), |source, state| self.transition(source, state));
    }

    /// The state after `previous`, or else a first state.
    pub fn sample(&self, previous: Option<u8>, random: &mut Random) -> Result<u8, Error> {
        if previous.is_some_and(|state| usize::from(state) >= self.states()) {
            return Err(Error::State { position: 0 });
        }
        Ok(random.choose((0..self.states()).map(|state| match previous {
            Some(previous) => self.transition(previous.into(), state),
            None => get(self.start(), state),
        })))
    }
}
