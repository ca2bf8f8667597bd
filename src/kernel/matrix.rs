//! A chain's transitions as the kernels read them.

use crate::numeric::rows::{row, rows};

/// A square table, whole or as the diagonals of its band.
#[derive(Debug)]
pub struct Matrix<'a, const N: usize, S = f32> {
    /// Dense, a row for each source. Banded, a row for each diagonal, in the order of destinations.
    pub entries: &'a [S],
    /// Source less destination for each diagonal, in rising order. A dense matrix has none.
    offsets: &'a [i16],
    states: usize,
    /// Whether sources and destinations of a banded matrix have changed places.
    transposed: bool,
}

impl<const N: usize, S> Clone for Matrix<'_, N, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<const N: usize, S> Copy for Matrix<'_, N, S> {}

/// The part of one diagonal that lies in the matrix, with its first source and destination.
pub struct Diagonal<'a, S> {
    pub entries: &'a [S],
    pub source: usize,
    pub destination: usize,
}

impl<'a, const N: usize, S: Copy> Matrix<'a, N, S> {
    #[inline(always)]
    pub fn dense(entries: &'a [S], states: usize) -> Self {
        Self::banded(entries, states, &[], false)
    }

    #[inline(always)]
    pub fn banded(entries: &'a [S], states: usize, offsets: &'a [i16], transposed: bool) -> Self {
        Self { entries, offsets, states, transposed }
    }

    #[inline(always)]
    pub fn any_size(self) -> Matrix<'a, 0, S> {
        Matrix::banded(self.entries, self.states(), self.offsets, self.transposed)
    }

    #[inline(always)]
    pub fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.offsets.is_empty()
    }

    /// The diagonals of a banded matrix.
    #[inline(always)]
    pub fn diagonals(self) -> impl Iterator<Item = Diagonal<'a, S>> {
        self.offsets.iter().zip(rows(self.entries, self.states())).map(move |(&offset, entries)| {
            let (ahead, behind) = (offset.max(0) as usize, offset.min(0).unsigned_abs().into());
            let entries =
                entries.get(behind..entries.len().wrapping_sub(ahead)).unwrap_or_default();
            let (source, destination) =
                if self.transposed { (behind, ahead) } else { (ahead, behind) };
            Diagonal { entries, source, destination }
        })
    }

    /// Shows `visit` each source that is stored for one destination, with its entry, in the order
    /// in which every kernel sums them.
    #[inline(always)]
    pub fn column(self, destination: usize, mut visit: impl FnMut(usize, S)) {
        let (states, dense) = (self.states(), self.is_dense());
        for (index, entries) in rows(self.entries, states).enumerate() {
            let offset = self.offsets.get(index).map_or(0, |&offset| isize::from(offset));
            let (source, place) = match self.transposed {
                _ if dense => (index, destination),
                false => (destination.wrapping_add_signed(offset), destination),
                true => [destination.wrapping_add_signed(-offset); 2].into(),
            };
            if let Some(&entry) = entries.get(place).filter(|_| source < states) {
                visit(source, entry);
            }
        }
    }

    /// Like [`column`](Self::column), for the destinations of one source. The matrix is not transposed.
    #[inline(always)]
    pub fn row(self, source: usize, mut visit: impl FnMut(usize, S)) {
        match row(self.entries, source, self.states()).filter(|_| self.is_dense()) {
            Some(entries) => entries.iter().enumerate().for_each(|(k, &entry)| visit(k, entry)),
            None => Self { transposed: true, ..self }.column(source, visit),
        }
    }

    /// The entry for a source and a destination, if it is stored. The matrix is not transposed.
    pub fn entry(self, source: usize, destination: usize) -> Option<S> {
        let index = match self.is_dense() {
            true => source,
            false => (self.offsets.iter())
                .position(|&offset| destination.wrapping_add_signed(offset.into()) == source)?,
        };
        row(self.entries, index, self.states())?.get(destination).copied()
    }
}
