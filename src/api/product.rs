//! A product of parts, with its number of states in its type.

use super::emissions::Sensor;
use crate::emission::evidence::Emission;
use crate::emission::parts::product::{Part, Parts, Readings};
use crate::emission::parts::train::{ProductMut, Trainable};
use crate::emission::symbols::Symbols;
use crate::error::Error;

/// An emission of several parts. A reading has the first one's features, then the second's, and so on.
/// A symbol is its number. `N` is the number of states, or 0.
#[derive(Debug)]
pub struct Product<'a, P, const N: usize = 0>(Readings<&'a [P]>);

impl<P, const N: usize> Clone for Product<'_, P, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, const N: usize> Copy for Product<'_, P, N> {}

impl<'a, P: Part, const N: usize> Product<'a, P, N> {
    /// Joins parts for so many states. Any other number is refused when they score a reading.
    pub const fn new(states: usize, parts: &'a [P]) -> Self {
        Self(Readings::new(if N == 0 { states } else { N }, parts))
    }

    /// The parts, in the order of their features in a reading.
    pub const fn parts(&self) -> &'a [P] {
        self.0.parts()
    }

    /// The numbers in a reading.
    pub fn features(&self) -> usize {
        self.parts().features()
    }

    /// Writes each state's score for a reading, and returns how many features count as missing: those
    /// that are NaN or outside their range. Each number outside its range lowers every score by 50.
    ///
    /// # Errors
    /// [`Error::Size`] or [`Error::Buffer`].
    pub fn write_scores(&self, reading: &[f32], scores: &mut [f32]) -> Result<usize, Error> {
        self.0.write_scores::<N>(reading, scores)
    }

    /// Each state's score for a reading, as a row for any method of [`Hmm`](crate::Hmm). `N` must be the number of states.
    pub fn scores(&self, reading: &[f32]) -> Result<[f32; N], Error> {
        let mut scores = [0.0; N];
        self.write_scores(reading, &mut scores).map(|_| scores)
    }

    /// The product as the [`raw`](crate::raw) API takes it.
    pub const fn view(&self) -> Readings<&'a [P]> {
        self.0
    }
}

impl<P: Trainable> ProductMut<'_, P> {
    /// The product as it is now.
    pub fn view(&self) -> Product<'_, P> {
        Product(self.readings())
    }
}

/// A feature that is NaN or out of range is missing, and the others count.
impl<const N: usize, const D: usize, P: Part> Sensor<N, [f32; D]> for Product<'_, P, N> {
    type Emission<'a>
        = Readings<&'a [P]>
    where
        Self: 'a;

    #[inline(always)]
    fn emission<'a>(&'a self, _: Symbols<'a>) -> Result<Self::Emission<'a>, Error> {
        Ok(Readings::new(N, self.parts()))
    }

    #[inline(always)]
    fn input<'a>(reading: &[f32; D]) -> <Self::Emission<'a> as Emission>::Input<'_>
    where
        Self: 'a,
    {
        Some(reading)
    }
}
