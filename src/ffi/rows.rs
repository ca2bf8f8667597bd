//! C's tables of observations.

use super::memory::{area, array};
use super::status::Refusal;
use crate::Error;
use crate::api::model::ModelView;
use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::emission::scores::Scores;
use crate::emission::symbols::Symbols;
use crate::numeric::score::Score;
use core::ops::Range;

/// The rows of a flat table, to read from either end.
#[derive(Clone, Debug)]
pub struct Rows<'a, T> {
    rest: &'a [T],
    count: usize,
    width: usize,
}

impl<T> Rows<'_, T> {
    #[inline(always)]
    pub unsafe fn new(first: *const T, count: usize, width: usize) -> Result<Self, Refusal> {
        // SAFETY: the header's contract.
        Ok(Self { rest: unsafe { array(first, area(count, width)?) }?, count, width })
    }

    /// The rows of some steps.
    pub fn part(&self, steps: Range<usize>) -> Result<Self, Error> {
        let rest = self.rest.get(steps.start * self.width..steps.end * self.width);
        Ok(Self { rest: rest.ok_or(Error::Size)?, count: steps.len(), width: self.width })
    }
}

impl<'a, T> Iterator for Rows<'a, T> {
    type Item = &'a [T];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [T]> {
        self.count = self.count.checked_sub(1)?;
        self.rest.split_off(..self.width)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl<T> DoubleEndedIterator for Rows<'_, T> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.count = self.count.checked_sub(1)?;
        self.rest.split_off(self.rest.len().checked_sub(self.width)?..)?.get(..self.width)
    }
}

impl<T> ExactSizeIterator for Rows<'_, T> {}

/// Readings, with a byte for each that is nonzero if it is a gap, or else with no bytes.
pub struct Gapped<'a> {
    rows: Rows<'a, f32>,
    gaps: &'a [u8],
}

impl<'a> Gapped<'a> {
    pub unsafe fn new(
        readings: *const f32,
        gaps: *const u8,
        len: usize,
        features: usize,
    ) -> Result<Self, Refusal> {
        let flags = if gaps.is_null() { 0 } else { len };
        // SAFETY: the header's contract.
        unsafe { Ok(Self { rows: Rows::new(readings, len, features)?, gaps: array(gaps, flags)? }) }
    }

    /// The readings of some steps.
    pub fn part(&self, steps: Range<usize>) -> Result<Self, Error> {
        Ok(Self {
            gaps: self.gaps.get(steps.clone()).unwrap_or_default(),
            rows: self.rows.part(steps)?,
        })
    }

    pub fn inputs(self) -> impl Inputs<Option<&'a [f32]>> {
        let is_there = move |step| self.gaps.get(step).is_none_or(|&gap: &u8| gap == 0);
        self.rows.enumerate().map(move |(step, reading)| is_there(step).then_some(reading))
    }
}

/// One observation of an [`Element`].
pub type Input<'a, E, S> = <<E as Element<'a, S>>::Emission as Emission<S>>::Input<'a>;

/// What an array of observations is made of: symbols, or scores of type `S`.
pub trait Element<'a, S: Score = f32>: Sized + 'a {
    type Emission: Emission<S>;
    /// One observation, as a push is given it.
    type One: Copy;

    /// What reads them, for a model that has these symbols.
    fn emission(symbols: Symbols<'a, S>) -> Self::Emission;

    /// A model with that emission.
    #[inline(always)]
    fn model(Model { chain, emission }: ModelView<'a, S>) -> Model<'a, Self::Emission, S> {
        Model { chain, emission: Self::emission(emission) }
    }

    /// Checks the pointer of one observation, if it has any.
    unsafe fn input(one: Self::One, states: usize) -> Result<Input<'a, Self, S>, Refusal>;

    /// How many make one observation.
    fn width(states: usize) -> usize;

    fn inputs(rows: Rows<'a, Self>) -> impl Inputs<Input<'a, Self, S>>;
}

impl<'a, S: Score> Element<'a, S> for u8 {
    type Emission = Symbols<'a, S>;
    type One = Self;

    #[inline(always)]
    fn emission(symbols: Symbols<'a, S>) -> Self::Emission {
        symbols
    }

    #[inline(always)]
    unsafe fn input(symbol: u8, _: usize) -> Result<u8, Refusal> {
        Ok(symbol)
    }

    fn width(_: usize) -> usize {
        1
    }

    #[inline(always)]
    fn inputs(rows: Rows<'a, u8>) -> impl Inputs<Input<'a, Self, S>> {
        rows.rest.iter().copied()
    }
}

macro_rules! scores_are_elements {
    ($($score:ty),*) => {$(
        impl<'a> Element<'a, $score> for $score {
            type Emission = Scores;
            type One = *const Self;

            #[inline(always)]
            fn emission(symbols: Symbols<Self>) -> Scores {
                Scores { states: symbols.states() }
            }

            #[inline(always)]
            unsafe fn input(scores: *const Self, states: usize) -> Result<&'a [Self], Refusal> {
                // SAFETY: the header's contract.
                unsafe { array(scores, states) }
            }

            fn width(states: usize) -> usize {
                states
            }

            #[inline(always)]
            fn inputs(rows: Rows<'a, Self>) -> impl Inputs<Input<'a, Self, Self>> {
                rows
            }
        }
    )*};
}
scores_are_elements!(f32, i32);
