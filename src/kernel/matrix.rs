//! A chain's transitions as the kernels read them.

use crate::numeric::rows::{row, rows};

/// A square table, in rows with an entry for each destination.
///
/// A dense one has a row for each source. A *band* has a row for each diagonal that it stores, whose
/// entry k comes from state (k + offset) mod N. A band that mixes then has a row of *floors*: for each
/// source, its transitions off the diagonals.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    pub states: usize,
    /// One for each diagonal. A dense matrix has none.
    pub offsets: &'a [u32],
    pub entries: &'a [T],
}

/// One diagonal of a band.
pub struct Diagonal<'a, T> {
    /// The source of its first entry.
    pub offset: usize,
    pub entries: &'a [T],
}

impl<'a, T: Copy> Matrix<'a, T> {
    #[inline(always)]
    pub fn dense(entries: &'a [T], states: usize) -> Self {
        Self { states, offsets: &[], entries }
    }

    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.offsets.is_empty()
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> Option<&'a [T]> {
        row(self.entries, index, self.states)
    }

    /// The diagonals of a band.
    #[inline(always)]
    pub fn diagonals(self) -> impl Iterator<Item = Diagonal<'a, T>> {
        let each = self.offsets.iter().zip(rows(self.entries, self.states));
        each.map(|(&offset, entries)| Diagonal { offset: offset as usize, entries })
    }

    /// The floors of a band, if it has any.
    #[inline(always)]
    pub fn floors(&self) -> Option<&'a [T]> {
        self.row(self.offsets.len()).filter(|_| !self.is_dense())
    }

    /// Each source that is stored for one destination, with its entry.
    #[inline(always)]
    pub fn sources(self, destination: usize) -> impl Iterator<Item = (usize, T)> {
        let stored = if self.is_dense() { self.states } else { self.offsets.len() };
        (0..stored).zip(rows(self.entries, self.states)).filter_map(move |(index, entries)| {
            let offset = self.offsets.get(index);
            let source = offset.map_or(index, |&offset| self.wrap(destination + offset as usize));
            Some((source, *entries.get(destination)?))
        })
    }

    /// The entry for one transition, if it is stored.
    pub fn entry(&self, source: usize, destination: usize) -> Option<T> {
        if self.is_dense() {
            return self.row(source)?.get(destination).copied();
        }
        let stored = self.sources(destination).find(|&(own, _)| own == source);
        stored.map(|(_, entry)| entry).or_else(|| self.floors()?.get(source).copied())
    }

    /// A number below 2·N, mod N.
    #[inline(always)]
    fn wrap(&self, state: usize) -> usize {
        state.checked_sub(self.states).unwrap_or(state)
    }
}

impl<T> Diagonal<'_, T> {
    /// The first destination whose source has wrapped round to state 0.
    #[inline(always)]
    pub fn turn(&self) -> usize {
        self.entries.len().saturating_sub(self.offset)
    }
}

/// The two diagonals of a left-to-right chain.
#[derive(Clone, Copy)]
pub struct LeftToRight<'a, T> {
    /// Into each state from the one before. The first state has none.
    pub moves: &'a [T],
    pub stays: &'a [T],
}

impl<'a, T: Copy> LeftToRight<'a, T> {
    #[inline(always)]
    pub fn of(matrix: Matrix<'a, T>) -> Option<Self> {
        Some(Self { moves: matrix.row(0)?, stays: matrix.row(1)? })
    }
}
