//! Parts in memory that training can change.

use super::kind::{HEADER, Kind, Lengths, Memory, Record, Sampled, Sizes};
use super::product::{Part, PartView, Parts, Readings};
use crate::emission::evidence::Inputs;
use crate::emission::gather::{Steps, check_reading};
use crate::emission::ranges::{self, Range};
use crate::emission::statistics::{Dimensions, Statistics, fading};
use crate::emission::training::Estimate;
use crate::error::Error;
use crate::model::estimate::LogPrior;
use crate::model::settings::{Note, Training};
use crate::model::sizes::part_words;
use crate::numeric::math::{ln, max, min};
use crate::numeric::random::Random;
use crate::numeric::rows::{copy, fill, take};
use crate::numeric::sum::Sum;
use crate::numeric::words::{cast, cast_mut};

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
    lengths: Lengths,
    parameters: &'a mut [f32],
    record: &'a mut [u32],
    statistics: &'a mut [Sum],
    /// What each state's counts added up to after the last decay.
    faded: &'a mut [Sum],
}

impl<'a> PartMut<'a> {
    pub(crate) fn lengths(kind: &dyn Kind, sizes: Sizes) -> Option<Lengths> {
        sizes.are_valid().then(|| kind.lengths(sizes))?
    }

    /// The floats of storage that a part needs, unless it cannot have these sizes.
    pub fn words(kind: &dyn Kind, sizes: Sizes) -> Option<usize> {
        let Lengths { parameters, table, statistics, .. } = Self::lengths(kind, sizes)?;
        Some(
            parameters + table + statistics.values() + part_words(sizes.states(), sizes.features()),
        )
    }

    /// Lays a part out in memory, which has the same layout each time.
    pub(crate) fn over(
        kind: &'static dyn Kind,
        sizes: Sizes,
        mut storage: &'a mut [f32],
    ) -> Result<Self, Error> {
        let lengths = Self::lengths(kind, sizes).ok_or(Error::Size)?;
        let Lengths { parameters, table, statistics, .. } = lengths;
        Ok(Self {
            kind,
            sizes,
            lengths,
            parameters: take(&mut storage, parameters)?,
            record: cast_mut(take(&mut storage, HEADER + 2 * sizes.features() + table)?),
            statistics: cast_mut(take(&mut storage, statistics.values())?),
            faded: cast_mut(take(&mut storage, 2 * sizes.states())?),
        })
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
        this.reset();
        fill(this.memory().ranges, kind.range(sizes));
        kind.complete(&mut this.memory());
        Ok(this)
    }

    fn memory(&mut self) -> Memory<'_> {
        Memory::new(self.kind.number(), self.sizes, self.parameters, self.record)
    }

    fn statistics(&mut self) -> Result<Statistics<'_>, Error> {
        Statistics::over(self.lengths.statistics, self.statistics).ok_or(Error::Size)
    }

    /// Gives each feature a valid range, as far as its kind has such values.
    ///
    /// # Errors
    /// [`Error::Size`], or [`Error::Parameter`] with the feature.
    pub fn set_ranges(&mut self, ranges: &[Range]) -> Result<(), Error> {
        ranges::check(self.sizes.features(), ranges)?;
        let [least, greatest] = self.kind.range(self.sizes);
        for (own, range) in self.memory().ranges.iter_mut().zip(ranges) {
            *own = range.map(|end| min(greatest, max(least, end)));
        }
        Ok(())
    }

    /// The part's parameters, as [`build`](Self::build) takes them.
    pub fn parameters(&self) -> &[f32] {
        self.parameters
    }

    /// The part's record, as an image holds it.
    pub fn record(&self) -> &[u32] {
        self.record
    }

    /// Draws its features in one state.
    ///
    /// # Errors
    /// [`Error::State`] or [`Error::Size`].
    pub fn sample(&self, state: u8, random: &mut Random, reading: &mut [f32]) -> Result<(), Error> {
        let part = Sampled { record: self.view().record, parameters: self.parameters };
        part.sample(self.kind, state, random, reading)
    }

    /// What it has counted, as plain numbers, to store or to send to another device.
    pub fn values(&self) -> &[f32] {
        cast(self.statistics)
    }

    /// Adds the [`values`](Self::values) of another part of the same kind and sizes.
    ///
    /// # Errors
    /// [`Error::Size`], or [`Error::Counts`] if they are corrupt.
    pub fn merge(&mut self, values: &[f32]) -> Result<(), Error> {
        let mut statistics = self.statistics()?;
        let others =
            statistics.split(cast(values), true).filter(|_| values.len().is_multiple_of(2));
        let others = others.ok_or(Error::Size)?;
        statistics.can_merge(others).then(|| statistics.merge(others)).ok_or(Error::Counts)
    }

    /// Like [`Counts::decay`](crate::Counts::decay), for what it has counted.
    ///
    /// # Errors
    /// [`Error::Setting`].
    pub fn decay(&mut self, factor: f32) -> Result<(), Error> {
        if !(0.0..=1.0).contains(&factor) {
            return Err(Error::Setting);
        }
        let mut statistics =
            Statistics::over(self.lengths.statistics, self.statistics).ok_or(Error::Size)?;
        for (state, faded) in self.faded.iter_mut().enumerate() {
            let own = fading(factor, statistics.mass(state), *faded);
            statistics.fade(state, own);
            *faded = statistics.mass(state);
        }
        Ok(())
    }

    /// Forgets what it has counted.
    pub fn reset(&mut self) {
        fill(self.statistics, Sum::ZERO);
        fill(self.faded, Sum::ZERO);
    }

    fn gather(&mut self, steps: Steps) -> Option<()> {
        let record = Record::over(self.record, self.sizes.states());
        self.kind.gather(
            &record,
            steps,
            &mut Statistics::over(self.lengths.statistics, self.statistics)?,
        )
    }

    fn commit(&mut self, training: &Training, notes: &mut [Note]) -> Option<()> {
        let mut memory = Memory::new(self.kind.number(), self.sizes, self.parameters, self.record);
        self.kind.estimate(
            &mut memory,
            &Statistics::over(self.lengths.statistics, self.statistics)?,
            training,
            notes,
        );
        self.kind.complete(&mut memory);
        Some(())
    }
}

impl Part for PartMut<'_> {
    #[inline(always)]
    fn view(&self) -> PartView<'_> {
        PartView::over(self.kind.scorer(self.sizes), self.record, self.sizes.states())
    }
}

/// Anything that holds a part which training can change.
pub trait Trainable: Part {
    /// The part in its memory.
    fn open(&mut self) -> Option<PartMut<'_>>;
}

impl Trainable for PartMut<'_> {
    fn open(&mut self) -> Option<PartMut<'_>> {
        let Self { parameters, record, statistics, faded, .. } = self;
        Some(PartMut { parameters, record, statistics, faded, ..*self })
    }
}

/// A [`Product`](crate::parts::Product) that is being trained. Its parts count readings, and counts with no symbols and no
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
        let states = parts.first().ok_or(Error::Size)?.view().sizes().states;
        let are_alike = parts.iter().all(|part| part.view().sizes().states == states);
        are_alike.then_some(Self { states: states.into(), parts }).ok_or(Error::Size)
    }

    pub(crate) fn readings(&self) -> Readings<&[P]> {
        Readings::new(self.states, self.parts)
    }

    /// Checks readings that are to be counted.
    pub(crate) fn check<'x>(
        &self,
        mut readings: impl Iterator<Item = &'x [f32]>,
    ) -> Result<(), Error> {
        let features = self.parts.features();
        readings.try_for_each(|reading| check_reading(features, Some(reading)))
    }

    /// Shows `visit` each part, with the indices of its features in a reading.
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
        check_reading(self.parts.features(), Some(reading))?;
        if usize::from(state) >= self.states {
            return Err(Error::State { position: 0 });
        }
        self.each(|mut part, features| {
            part.gather(Steps::labelled(&reading.get(features).unwrap_or_default(), state.into()));
        });
        Ok(())
    }

    /// Counts a run of readings whose states are `path`, or none of them. `None` is a gap. It is several times
    /// as fast as [`count`](Self::count) for each. The counts differ only by rounding. A feature's resolution, which
    /// floors its variances, may differ more, because each block's readings are seen a state at a time.
    ///
    /// # Errors
    /// As for [`count`](Self::count).
    pub fn count_labelled<'x>(
        &mut self,
        readings: impl Inputs<Option<&'x [f32]>>,
        path: &[u8],
    ) -> Result<(), Error> {
        if readings.len() != path.len() {
            return Err(Error::Size);
        }
        self.check(readings.clone().flatten())?;
        if let Some(position) = path.iter().position(|&state| usize::from(state) >= self.states) {
            return Err(Error::State { position });
        }
        self.each(|mut part, features| {
            let own = columns(readings.clone(), features);
            Steps::each_labelled(own, path, |steps| _ = part.gather(steps));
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
            let own = columns(readings.clone(), features);
            Steps::each_block(own, posteriors, states, |steps| _ = part.gather(steps));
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
            self.each(|mut part, _| _ = part.commit(training, notes));
        }
        Ok(())
    }

    /// Forgets what has been counted.
    pub fn reset(&mut self) {
        self.each(|mut part, _| part.reset());
    }
}

/// Some features of each reading. A gap has none.
fn columns<'x>(
    readings: impl Inputs<Option<&'x [f32]>>,
    features: core::ops::Range<usize>,
) -> impl ExactSizeIterator<Item = &'x [f32]> {
    readings
        .map(move |reading| reading.and_then(|own| own.get(features.clone())).unwrap_or_default())
}

impl<P: Trainable> Estimate for ProductMut<'_, P> {
    fn dimensions(&self) -> Dimensions {
        Dimensions::new(self.states, 0, 0)
    }

    fn reset(&mut self) {
        Self::reset(self);
    }

    fn estimate(&mut self, _: &Statistics, training: &Training, notes: &mut [Note]) {
        // The caller has checked the settings.
        let _ = self.commit(training, notes);
    }

    fn add_prior(&mut self, pseudocount: f32, prior: &mut LogPrior) {
        self.each(|part, _| {
            let parameters = part.parameters.iter().take(part.lengths.with_prior);
            prior.add(parameters.map(|&parameter| ln(parameter)), pseudocount);
        });
    }
}
