//! A chain's tables, as Rust, C and exported source all hold them.
//!
//! A chain has one flat table of probabilities, and one of logarithms. Each stands alone, so a
//! program pays only for the one that it reads. They are made of rows of `states`:
//!
//! | Rows | Probabilities | Logarithms |
//! |---|---|---|
//! | 1 | π | ln π |
//! | One a source or, if banded, one a diagonal | a | ln a |
//! | Only if dense | a transposed, which only a backward pass needs | The two tables of [`Pruning`] |
//!
//! A chain may also have a row of *end* probabilities, e(k): the last observation comes from state k.

use super::check::valid_sizes;
use crate::Error;
use crate::kernel::{Matrix, Pruning, SOFT_FLOAT};
use crate::numeric::random::Random;
use crate::numeric::rows::{copy, get, row, rows_mut};
use crate::numeric::score::Score;
use crate::numeric::short::Short;
use core::marker::PhantomData;

/// Every transition of a mixing or left-to-right chain is at most this many halvings below 1.
pub(crate) const MIXING_DECAY: u16 = 30;

/// What the algorithms need to know about a chain, found once when it is built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Shape {
    /// The number of states.
    pub states: u16,
    /// How many diagonals are stored, or 0 for a dense chain.
    pub diagonals: u16,
    /// No transition but 0 is more than this many halvings below 1.
    pub decay: u8,
    /// [`MIXING`](Self::MIXING), [`LEFT_TO_RIGHT`](Self::LEFT_TO_RIGHT), or else 0.
    pub kind: u8,
}

impl Shape {
    /// Every transition is at least 2⁻³⁰, no start probability is subnormal, and there is no end row.
    pub const MIXING: u8 = 1;
    /// Each state stays or moves on to the next, and either is at least 2⁻³⁰.
    pub const LEFT_TO_RIGHT: u8 = 2;

    /// The rows that hold the transitions.
    #[inline(always)]
    pub(crate) const fn rows(self) -> usize {
        (if self.diagonals == 0 { self.states } else { self.diagonals }) as usize
    }

    /// The entries of a table up to the end of its transitions, which is all that a forward pass
    /// reads.
    #[inline(always)]
    pub const fn forward_len(self) -> usize {
        self.states as usize * (1 + self.rows())
    }

    /// The entries of a whole table.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub const fn len<D: Domain>(self) -> usize {
        let rest = if self.diagonals == 0 { self.rows() + D::LOGS as usize } else { 0 };
        self.forward_len() + self.states as usize * rest
    }
}

/// What a table holds.
pub trait Domain: Copy + 'static {
    /// One entry.
    type Entry: Score;
    /// Whether it is a logarithm.
    const LOGS: bool;
    /// The entry for a probability of 1.
    const CERTAIN: Self::Entry;
}

/// The [`Domain`] of probabilities, which the sum-product step reads.
#[derive(Clone, Copy, Debug)]
pub struct Products;

/// The [`Domain`] of logarithms, in f32 or in fixed point.
#[derive(Clone, Copy, Debug)]
pub struct Logs<S = f32>(PhantomData<S>);

impl Domain for Products {
    type Entry = f32;
    const LOGS: bool = false;
    const CERTAIN: f32 = 1.0;
}

/// The [`Domain`] of probabilities as short floats. Its table has π, and then a transposed.
#[derive(Clone, Copy, Debug)]
pub struct Shorts;

impl Domain for Shorts {
    type Entry = i32;
    const LOGS: bool = false;
    const CERTAIN: i32 = Short::ONE.word();
}

impl<S: Score> Domain for Logs<S> {
    type Entry = S;
    const LOGS: bool = true;
    const CERTAIN: S = S::ZERO;
}

/// One of a chain's tables, borrowed. `N` is the number of states, or 0.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a, const N: usize = 0, D: Domain = Products> {
    shape: Shape,
    offsets: &'a [i16],
    table: &'a [D::Entry],
    /// Empty if a sequence may end anywhere.
    end: &'a [D::Entry],
}

impl<'a, const N: usize, D: Domain> Chain<'a, N, D> {
    /// Takes parts that were built together. Any room at their ends is ignored.
    #[inline(always)]
    pub(crate) const fn trusted(shape: Shape, offsets: &'a [i16], table: &'a [D::Entry]) -> Self {
        let offsets = match offsets.split_at_checked(shape.diagonals as usize) {
            Some((first, _)) => first,
            None => offsets,
        };
        Self { shape, offsets, table, end: &[] }
    }

    /// The same chain with the [`end`](Self::end) that was built with it.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn ending(self, end: &'a [D::Entry]) -> Self {
        Self { end, ..self }
    }

    /// Its row for the end of a sequence, or else an empty one.
    #[inline(always)]
    pub const fn end(&self) -> &'a [D::Entry] {
        self.end
    }

    /// Takes back the [`parts`](Self::parts) of a chain, for exported source. The table of
    /// probabilities may stop at [`Shape::forward_len`].
    #[doc(hidden)]
    pub const fn from_parts(
        shape: Shape,
        offsets: &'a [i16],
        table: &'a [D::Entry],
    ) -> Result<Self, Error> {
        let fits = valid_sizes(shape.states as usize, 0)
            && (N == 0 || N == shape.states as usize)
            && offsets.len() == shape.diagonals as usize
            && (table.len() == shape.len::<D>() || !D::LOGS && table.len() == shape.forward_len());
        if fits { Ok(Self::trusted(shape, offsets, table)) } else { Err(Error::Size) }
    }

    /// The shape, the diagonals' offsets and the table, for tools that write them out as source.
    /// They can change with [`LAYOUT`](crate::LAYOUT).
    pub const fn parts(self) -> (Shape, &'a [i16], &'a [D::Entry]) {
        match self.table.split_at_checked(self.shape.len::<D>()) {
            Some((table, _)) => (self.shape, self.offsets, table),
            None => (self.shape, self.offsets, self.table),
        }
    }

    /// The number of states.
    #[inline(always)]
    pub const fn states(&self) -> usize {
        if N == 0 { self.shape.states as usize } else { N }
    }

    /// Whether every state can follow every other, and none by too slight a chance. No state of such
    /// a chain can be left far behind, so the steps take their short forms.
    #[inline(always)]
    pub const fn mixes(&self) -> bool {
        self.shape.kind == Shape::MIXING
    }

    #[inline(always)]
    pub(crate) fn is_left_to_right(&self) -> bool {
        self.shape.kind == Shape::LEFT_TO_RIGHT
    }

    /// A whole chain that mixes, with the shape and the length that the compiler can then assume.
    #[inline(always)]
    pub(crate) fn mixing(self) -> Result<Self, Error> {
        let shape =
            Shape { states: self.states() as u16, diagonals: 0, kind: Shape::MIXING, ..self.shape };
        let table = self.table.get(..shape.len::<D>()).filter(|_| self.mixes());
        Ok(Self::trusted(shape, &[], table.ok_or(Error::Size)?))
    }

    /// For a forward pass over a chain that mixes: a tiny one moved to `own`, which the compiler can
    /// keep in registers.
    #[inline(always)]
    pub(crate) fn into_registers(self, own: &'a mut [D::Entry; 20]) -> Self {
        match self.table.get(..N + N * N).zip(own.get_mut(..N + N * N)) {
            Some((table, own)) if N != 0 && !SOFT_FLOAT => {
                copy(table, own);
                Self { table: own, ..self }
            }
            _ => self,
        }
    }

    /// The same chain with another `N`, which is its number of states or 0.
    #[inline(always)]
    pub(crate) const fn sized<const K: usize>(self) -> Chain<'a, K, D> {
        Chain { shape: self.shape, offsets: self.offsets, table: self.table, end: self.end }
    }

    #[inline(always)]
    pub(crate) fn decay(&self) -> i32 {
        self.shape.decay.into()
    }

    /// `count` rows of the table, from row `first`.
    #[inline(always)]
    fn rows(&self, first: usize, count: usize) -> &'a [D::Entry] {
        let states = self.states();
        self.table.get(first * states..(first + count) * states).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> &'a [D::Entry] {
        self.rows(0, 1)
    }

    #[inline(always)]
    pub(crate) fn transitions(&self) -> Matrix<'a, N, D::Entry> {
        Matrix::banded(self.rows(1, self.shape.rows()), self.states(), self.offsets, false)
    }

    /// The transitions of a chain that is known to be dense.
    #[inline(always)]
    pub(crate) fn dense(&self) -> Matrix<'a, N, D::Entry> {
        Matrix::dense(self.rows(1, self.states()), self.states())
    }

    /// The entry for one transition.
    pub(crate) fn transition(&self, source: usize, destination: usize) -> D::Entry {
        let never = if D::LOGS { D::Entry::IMPOSSIBLE } else { D::Entry::ZERO };
        self.transitions().entry(source, destination).unwrap_or(never)
    }

    /// Writes the start, and the transitions with a row a source.
    pub(crate) fn unpack(&self, start: &mut [D::Entry], transition: &mut [D::Entry]) {
        copy(self.start(), start);
        let rows = rows_mut(transition, self.states());
        for (source, row) in rows.enumerate() {
            row.iter_mut().enumerate().for_each(|(k, entry)| *entry = self.transition(source, k));
        }
    }
}

impl<'a, const N: usize> Chain<'a, N> {
    /// The transitions with time reversed, which make a backward step the same as a forward one.
    #[inline(always)]
    pub(crate) fn reversed(&self) -> Result<Matrix<'a, N>, Error> {
        let states = self.states();
        match self.rows(1 + states, states) {
            _ if !self.offsets.is_empty() => {
                Ok(Matrix::banded(self.transitions().entries, states, self.offsets, true))
            }
            [] => Err(Error::Size),
            entries => Ok(Matrix::dense(entries, states)),
        }
    }

    /// The table in [`Shorts`], if the chain mixes.
    pub fn shorts(&self) -> Option<impl Iterator<Item = i32> + use<'a, N>> {
        let entries =
            self.start().iter().chain(self.reversed().ok().filter(|_| self.mixes())?.entries);
        Some(entries.map(|&entry| Short::of_float(entry).word()))
    }

    /// For a left-to-right chain: the probability of moving into each state, and of staying in it.
    #[inline(always)]
    pub(crate) fn left_to_right(&self) -> Option<(&'a [f32], &'a [f32])> {
        let rows = self.table.get(..3 * self.states());
        let rows = rows.filter(|_| self.is_left_to_right())?;
        row(rows, 1, self.states()).zip(row(rows, 2, self.states()))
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

impl<'a, const N: usize, S: Score> Chain<'a, N, Logs<S>> {
    /// For a dense chain.
    #[inline(always)]
    pub(crate) fn pruning(&self) -> Pruning<'a, S> {
        let states = self.states();
        Pruning { stays: self.rows(1 + states, 1), thresholds: self.rows(2 + states, states) }
    }

    /// Whether the chain can go from one state to the other.
    pub(crate) fn allows(&self, source: u8, destination: u8) -> bool {
        self.transition(source.into(), destination.into()).is_possible()
    }

    /// Whether every path starts in the first state, stays or moves on by one, and ends in the last.
    pub fn is_linear(&self) -> bool {
        let only = |row: &[S], state| {
            row.iter().enumerate().all(|(k, log)| log.is_possible() == (k == state))
        };
        self.is_left_to_right()
            && only(self.start(), 0)
            && !self.end.is_empty()
            && only(self.end, self.states() - 1)
    }

    /// Finds the first state that the chain does not have.
    pub fn check_path(&self, path: &[u8]) -> Result<(), Error> {
        match path.iter().position(|&state| usize::from(state) >= self.states()) {
            Some(position) => Err(Error::State { position }),
            None => Ok(()),
        }
    }
}
