//! Parts in memory that training can change.

use super::{Kind, Memory, Part, PartView, Product, Sizes};
use crate::Error;
use crate::emission::ranges::{self, Range};
use crate::emission::statistics::Statistics;
use crate::emission::{Estimate, Inputs};
use crate::model::estimate::LogPrior;
use crate::model::settings::{Note, Training};
use crate::numeric::math::power_of_two;
use crate::numeric::moments::GREATEST_READING;
use crate::numeric::random::Random;
use crate::numeric::rows::{copy, fill, rows, take};
use crate::numeric::sum::Sum;
use crate::numeric::words::cast_mut;

/// A state leaves out a reading that it is less likely than this to have emitted.
const SLIGHT: f32 = power_of_two(-30);

/// One part in borrowed memory, which holds its parameters and what training has counted for it.
///
/// ```
/// use uhmm::parts::{Categorical, PartMut, Poisson, Product, Sizes, sizes};
///
/// let (mut first, mut second) = ([0.0; sizes::categorical_words(2, 2)], [0.0; sizes::poisson_words(2, 1)]);
/// let door = PartMut::build(&Categorical, Sizes { states: 2, features: 1, size: 2 }, &[0.9, 0.1, 0.4, 0.6], &mut first)?;
/// let pulses = PartMut::build(&Poisson, Sizes { states: 2, features: 1, size: 1 }, &[0.5, 8.0], &mut second)?;
/// let scores: [f32; 2] = Product::new(2, &[door, pulses]).scores(&[1.0, 7.0])?;
/// assert!(scores[1] > scores[0] + 10.0);
/// # Ok::<(), uhmm::Error>(())
/// ```
pub struct PartMut<'a> {
    kind: &'static dyn Kind,
    sizes: Sizes,
    parameters: &'a mut [f32],
    table: &'a mut [f32],
    sums: &'a mut [Sum],
}

impl<'a> PartMut<'a> {
    /// The floats of storage that a part needs, unless it cannot have these sizes.
    pub fn words(kind: &dyn Kind, sizes: Sizes) -> Option<usize> {
        let [parameters, derived, sums] =
            kind.lens(Some(sizes).filter(|sizes| sizes.are_valid())?)?;
        Some(parameters + 2 * usize::from(sizes.features) + derived + 2 * sums)
    }

    /// Lays a part out in memory, which has the same layout each time.
    pub(crate) fn over(
        kind: &'static dyn Kind,
        sizes: Sizes,
        mut storage: &'a mut [f32],
    ) -> Result<Self, Error> {
        let [parameters, derived, sums] =
            sizes.are_valid().then(|| kind.lens(sizes)).flatten().ok_or(Error::Size)?;
        let parameters = take(&mut storage, parameters)?;
        let table = take(&mut storage, 2 * usize::from(sizes.features) + derived)?;
        Ok(Self { kind, sizes, parameters, table, sums: cast_mut(take(&mut storage, 2 * sums)?) })
    }

    /// Builds a part from the parameters that its kind describes, which it copies.
    ///
    /// # Errors
    /// [`Error::Size`], [`Error::Buffer`], or the fault in a state's parameters.
    pub fn build(
        kind: &'static dyn Kind,
        sizes: Sizes,
        parameters: &[f32],
        storage: &'a mut [f32],
    ) -> Result<Self, Error> {
        let mut this = Self::over(kind, sizes, storage)?;
        if parameters.len() != this.parameters.len() {
            return Err(Error::Size);
        }
        kind.check(sizes, parameters)?;
        copy(parameters, this.parameters);
        fill(this.sums, Sum::ZERO);
        fill(this.memory().ranges, kind.range(sizes));
        kind.complete(&mut this.memory());
        Ok(this)
    }

    fn memory(&mut self) -> Memory<'_> {
        let (ranges, derived) = self
            .table
            .split_at_mut_checked(2 * usize::from(self.sizes.features))
            .unwrap_or_default();
        Memory {
            sizes: self.sizes,
            parameters: self.parameters,
            ranges: cast_mut(ranges),
            derived,
            sums: self.sums,
        }
    }

    /// Gives each feature a valid range, as far as its kind has such values.
    ///
    /// # Errors
    /// [`Error::Size`], or [`Error::Parameter`] with the feature.
    pub fn set_ranges(&mut self, ranges: &[Range]) -> Result<(), Error> {
        ranges::check(self.sizes.features.into(), ranges)?;
        let [least, greatest] = self.kind.range(self.sizes);
        for (own, range) in self.memory().ranges.iter_mut().zip(ranges) {
            *own = range.map(|end| {
                if end < least {
                    least
                } else if end > greatest {
                    greatest
                } else {
                    end
                }
            });
        }
        Ok(())
    }

    /// Its parameters, as [`build`](Self::build) takes them.
    pub fn parameters(&self) -> &[f32] {
        self.parameters
    }

    /// Draws its features in one state.
    ///
    /// # Errors
    /// [`Error::State`] or [`Error::Size`].
    pub fn sample(&self, state: u8, random: &mut Random, reading: &mut [f32]) -> Result<(), Error> {
        if u16::from(state) >= self.sizes.states {
            return Err(Error::State { position: 0 });
        }
        let reading = Some(reading).filter(|reading| reading.len() == self.sizes.features.into());
        reading
            .and_then(|reading| {
                self.kind.sample((&self.view(), self.parameters), state.into(), random, reading)
            })
            .ok_or(Error::Size)
    }

    fn gather(&mut self, reading: &[f32], weight: (usize, f32)) {
        let part = PartView { scorer: self.kind.scorer(), sizes: self.sizes, table: self.table };
        self.kind.gather(&part, self.sums, reading, weight);
    }
}

impl Part for PartMut<'_> {
    #[inline(always)]
    fn view(&self) -> PartView<'_> {
        PartView { scorer: self.kind.scorer(), sizes: self.sizes, table: self.table }
    }
}

/// Anything that holds a part which training can change.
pub trait Trainable: Part {
    /// The part in its memory.
    fn open(&mut self) -> Option<PartMut<'_>>;
}

impl Trainable for PartMut<'_> {
    fn open(&mut self) -> Option<PartMut<'_>> {
        let Self { kind, sizes, parameters, table, sums } = self;
        Some(PartMut { kind: *kind, sizes: *sizes, parameters, table, sums })
    }
}

/// A [`Product`] that is being trained. Its parts count readings, and counts with no symbols and no
/// features count the chain beside them.
pub struct ProductMut<'a, P> {
    states: usize,
    parts: &'a mut [P],
}

impl<'a, P: Trainable> ProductMut<'a, P> {
    /// Joins at least one part.
    ///
    /// # Errors
    /// [`Error::Size`] unless they have the same number of states.
    pub fn new(parts: &'a mut [P]) -> Result<Self, Error> {
        let states = parts.first().ok_or(Error::Size)?.view().sizes.states;
        let are_alike = parts.iter().all(|part| part.view().sizes.states == states);
        are_alike.then_some(Self { states: states.into(), parts }).ok_or(Error::Size)
    }

    /// The product as it is now.
    pub fn view(&self) -> Product<'_, P> {
        Product::new(self.states, self.parts)
    }

    /// Checks a reading that is to be counted.
    pub(crate) fn check(&self, reading: &[f32]) -> Result<(), Error> {
        match reading.len() == self.view().features() {
            true if reading.iter().any(|value| value.abs() > GREATEST_READING) => {
                Err(Error::Reading)
            }
            true => Ok(()),
            false => Err(Error::Size),
        }
    }

    /// Shows `visit` each part, with the places of its features in a reading.
    fn each(&mut self, mut visit: impl FnMut(PartMut, core::ops::Range<usize>)) {
        let mut first = 0;
        for part in self.parts.iter_mut().filter_map(Trainable::open) {
            let features = first..first + usize::from(part.sizes.features);
            first = features.end;
            visit(part, features);
        }
    }

    /// Counts a reading whose state is known. A mixture shares it among that state's components as
    /// they are now, so count and commit several times to fit one.
    ///
    /// # Errors
    /// [`Error::State`], [`Error::Size`], or [`Error::Reading`] for a number beyond 1e17 in size.
    pub fn count(&mut self, state: u8, reading: &[f32]) -> Result<(), Error> {
        self.check(reading)?;
        if usize::from(state) >= self.states {
            return Err(Error::State { position: 0 });
        }
        self.each(|mut part, features| {
            part.gather(reading.get(features).unwrap_or_default(), (state.into(), 1.0))
        });
        Ok(())
    }

    /// Counts checked readings, each shared among the states by its row of `posteriors`.
    #[doc(hidden)]
    pub fn count_expected<'x>(
        &mut self,
        readings: impl Inputs<Option<&'x [f32]>>,
        posteriors: &[f32],
    ) {
        let states = self.states;
        self.each(|mut part, features| {
            for (reading, row) in readings.clone().zip(rows(posteriors, states)) {
                let Some(own) = reading.and_then(|reading| reading.get(features.clone())) else {
                    continue;
                };
                let weights =
                    row.iter().copied().enumerate().filter(|&(_, weight)| weight >= SLIGHT);
                weights.for_each(|weight| part.gather(own, weight));
            }
        });
    }

    /// Takes on the parameters that what has been counted makes most probable. A state with no data
    /// keeps its own, and its note says so.
    ///
    /// # Errors
    /// [`Error::Setting`].
    pub fn commit(&mut self, training: &Training, notes: &mut [Note]) -> Result<(), Error> {
        training.check()?;
        if !training.frozen.emission {
            notes.iter_mut().take(self.states).for_each(|note| note.0 |= Note::EMISSION);
            self.each(|mut part, _| {
                let kind = part.kind;
                kind.estimate(&mut part.memory(), training, notes);
                kind.complete(&mut part.memory());
            });
        }
        Ok(())
    }

    /// Forgets what has been counted.
    pub fn reset(&mut self) {
        self.each(|part, _| fill(part.sums, Sum::ZERO));
    }
}

impl<P: Trainable> Estimate for ProductMut<'_, P> {
    fn sizes(&self) -> (usize, usize, usize) {
        (self.states, 0, 0)
    }

    fn reset(&mut self) {
        Self::reset(self);
    }

    fn estimate(&mut self, _: &Statistics, training: &Training, notes: &mut [Note]) {
        // The caller has checked the settings.
        let _ = self.commit(training, notes);
    }

    fn add_prior(&mut self, training: &Training, prior: &mut LogPrior) {
        let pseudocount =
            if training.frozen.emission { 0.0 } else { training.pseudocounts.emission };
        self.each(|part, _| part.kind.add_prior(part.sizes, part.parameters, pseudocount, prior));
    }
}
