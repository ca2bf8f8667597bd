//! Plain Gaussians: a product of one part, with diagonal covariance and one component.
//!
//! They are the usual case, so their scoring is inlined, and they can be built by the compiler.

use super::gaussian::{self, Columns, Diagonal, Mixture};
use super::kind::{HEADER, Kind, Memory, Record, Scoring, Sizes};
use super::mixture::{Component, Counting, Covariance};
use super::product::{PartView, Parts, Readings, Screened};
use crate::emission::evidence::{Inputs, Missing};
use crate::emission::gather::{Steps, check_reading};
use crate::emission::ranges::{self, Range, UNBOUNDED};
use crate::emission::statistics::{Dimensions, Statistics};
use crate::emission::training::{Estimate, Gather};
use crate::error::Error;
use crate::kernel::work::apart;
use crate::model::check::{MAX_FEATURES, MAX_STATES, check_range};
use crate::model::settings::{Note, POSITIVE, Training};
use crate::model::sizes::gaussians_words;
use crate::model::source::Source;
use crate::numeric::hint::{cold, inlined};
use crate::numeric::random::Random;
use crate::numeric::rows::{copy, fill, front, front_mut, row};
use crate::numeric::words::{cast, cast_mut};

/// The one part of plain Gaussians.
#[derive(Clone, Copy, Debug)]
pub struct Plain<'a>(pub(crate) Record<'a>);

/// Borrowed [`Gaussians`](crate::Gaussians).
pub type GaussianView<'a> = Readings<Plain<'a>>;

#[inline(always)]
const fn plain_sizes(states: usize, features: usize) -> Sizes {
    Sizes { states: states as u16, features: features as u16, size: 1 }
}

impl Parts for Plain<'_> {
    #[inline(always)]
    fn features(self) -> usize {
        self.0.ranges.len()
    }

    #[inline(always)]
    fn each(self, mut visit: impl FnMut(PartView) -> Option<()>) -> Option<()> {
        visit(PartView { scorer: Mixture::scorer_for(self.0.sizes.states()), record: self.0 })
    }

    #[inline(always)]
    fn add_scores<const N: usize>(self, reading: Screened, scores: &mut [f32]) -> Option<Missing> {
        #[inline(never)]
        fn general(part: &Record, reading: Screened, scores: &mut [f32]) -> Option<()> {
            let features = part.features(reading.values, reading.are_complete);
            Columns::new::<0>(part.table, scores.len(), 0).add_complete::<0>(features, scores)
        }
        #[inline(never)]
        fn incomplete<const N: usize>(
            part: &Record,
            values: &[f32],
            scores: &mut [f32],
        ) -> Option<Missing> {
            let scores = if N == 0 { scores } else { scores.get_mut(..N)? };
            let columns = Columns::new::<N>(part.table, scores.len(), 0);
            let missing = columns.add_marginals::<N>(part.features(values, false), scores)?;
            part.weigh_wild(values, missing, scores);
            Some(missing)
        }
        let (Self(part), Screened { values, are_complete }) = (self, reading);
        let added = if const { crate::kernel::target::is_unrolled::<N>() } {
            Columns::new::<N>(part.table, N, 0)
                .add_complete::<N>(part.features(values, are_complete), scores)
        } else {
            general(&part, reading, scores)
        };
        if added.is_some() {
            return Some(Missing::NONE);
        }
        cold();
        // A copy, so that the usual one can stay in registers.
        apart::<_, _, N>(
            scores,
            inlined!(|scores: &mut [f32]| incomplete::<N>(&{ part }, values, scores)),
        )
    }
}

impl<'a> GaussianView<'a> {
    #[inline(always)]
    pub(crate) const fn of(record: Record<'a>) -> Self {
        Self { states: record.sizes.states(), parts: Plain(record) }
    }

    /// The Gaussians whose record fills some words, where the compiler may know their sizes.
    #[inline(always)]
    pub(crate) const fn over(states: usize, features: usize, mut record: &'a [u32]) -> Self {
        front(&mut record, HEADER);
        let ranges = cast(front(&mut record, 2 * features));
        let sizes = plain_sizes(states, features);
        Self::of(Record {
            kind: Diagonal::NUMBER,
            sizes,
            ranges,
            table: cast(record),
            fringes: &[],
        })
    }

    /// Takes a record whose kind is known, so that its length need not be read.
    #[cfg(feature = "ffi")]
    #[inline(always)]
    pub(crate) fn read(source: &mut impl Source<'a>, states: usize) -> Option<Self> {
        let features = super::kind::PartWord::of_word(source.peek()?).features.into();
        Self::read_sized(source, states, features)
    }

    /// Takes one whose features are known too.
    #[inline(always)]
    pub(crate) fn read_sized(
        source: &mut impl Source<'a>,
        states: usize,
        features: usize,
    ) -> Option<Self> {
        let [.., fringes]: [u32; HEADER] = source.one()?;
        let sizes = plain_sizes(states, features);
        let ranges = source.take(2 * features)?;
        let table = source.take(Diagonal::table_len(states, features))?;
        let fringes = source.take_words(fringes as usize)?;
        Some(Self {
            states,
            parts: Plain(Record { kind: Diagonal::NUMBER, sizes, ranges, table, fringes }),
        })
    }

    /// Each feature's valid range.
    pub const fn ranges(&self) -> &'a [Range] {
        self.parts.0.ranges
    }
}

impl Gather for GaussianView<'_> {
    fn fits(&self, dimensions: Dimensions) -> bool {
        dimensions.features == self.parts.features()
    }

    #[inline(always)]
    fn check(dimensions: Dimensions, reading: Option<&[f32]>) -> Result<(), Error> {
        check_reading(dimensions.features, reading)
    }

    fn add(statistics: &mut Statistics, state: usize, reading: Option<&[f32]>) {
        let counting = Counting::<Diagonal>::new(statistics, &[], &[]);
        counting.gather_steps(Steps::labelled(&reading.unwrap_or_default(), state));
    }

    fn add_expected<'x, const N: usize>(
        &self,
        statistics: &mut Statistics,
        readings: impl Inputs<Self::Input<'x>>,
        posteriors: &[f32],
        _: &mut [f32],
    ) {
        Steps::each_block(
            readings.map(Option::unwrap_or_default),
            posteriors,
            self.states,
            |steps| {
                Mixture::KIND.gather(&self.parts.0, steps, statistics);
            },
        );
    }
}

/// Plain Gaussians in [`gaussians_words`]: a weight of 1 for each state, the means, the variances, and
/// the record.
#[derive(Debug)]
pub struct GaussiansMut<'a> {
    sizes: Sizes,
    parameters: &'a mut [f32],
    record: &'a mut [u32],
}

/// The means and the variances, with a row for each state.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct GaussianParameters<'a> {
    pub means: &'a [f32],
    pub variances: &'a [f32],
}

impl GaussianParameters<'_> {
    /// Checks the sizes and the parameters, as [`Gaussians::new`](crate::Gaussians::new) does.
    pub const fn check(&self, states: usize, features: usize) -> Result<(), Error> {
        if !matches!((states, features), (1..=MAX_STATES, 1..=MAX_FEATURES))
            || self.means.len() != states * features
            || self.variances.len() != self.means.len()
        {
            return Err(Error::Size);
        }
        match check_range(self.means, features, UNBOUNDED) {
            Ok(()) => check_range(self.variances, features, POSITIVE),
            error => error,
        }
    }

    /// Draws one reading from a state.
    pub fn sample(&self, state: u8, random: &mut Random, reading: &mut [f32]) -> Result<(), Error> {
        let [means, variances] =
            [self.means, self.variances].map(|table| row(table, state.into(), reading.len()));
        let (means, variances) = means.zip(variances).ok_or(Error::State { position: 0 })?;
        for ((value, mean), &variance) in reading.iter_mut().zip(means).zip(variances) {
            *value = mean + libm::sqrtf(variance) * random.normal();
        }
        Ok(())
    }
}

impl<'a> GaussiansMut<'a> {
    /// Builds Gaussians in `storage`, which has [`gaussians_words`].
    pub const fn build(
        states: usize,
        features: usize,
        mut given: GaussianParameters,
        storage: &'a mut [u32],
    ) -> Result<Self, Error> {
        if let Err(error) = given.check(states, features) {
            return Err(error);
        }
        let Some(mut this) = Self::over(states, features, storage) else {
            return Err(Error::Buffer);
        };
        let Memory { mut parameters, ranges, table, .. } = this.memory();
        fill(front_mut(&mut parameters, states), 1.0);
        copy(given.means, front_mut(&mut parameters, states * features));
        copy(given.variances, parameters);
        fill(ranges, UNBOUNDED);
        let mut state = 0;
        while state < states {
            let means = front(&mut given.means, features);
            let spread = front(&mut given.variances, features);
            gaussian::write(Component { log_weight: 0.0, means, spread }, table, states, state);
            state += 1;
        }
        Ok(this)
    }

    /// The Gaussians that [`build`](Self::build) left in `storage`.
    pub(crate) const fn over(
        states: usize,
        features: usize,
        storage: &'a mut [u32],
    ) -> Option<Self> {
        let Some((mut record, _)) = storage.split_at_mut_checked(gaussians_words(states, features))
        else {
            return None;
        };
        let parameters = cast_mut(front_mut(&mut record, states + 2 * states * features));
        Some(Self { sizes: plain_sizes(states, features), parameters, record })
    }

    const fn memory(&mut self) -> Memory<'_> {
        Memory::new(Diagonal::NUMBER, self.sizes, self.parameters, self.record)
    }

    /// See [`Gaussians::with_ranges`](crate::Gaussians::with_ranges).
    pub const fn set_ranges(&mut self, ranges: &[Range]) -> Result<(), Error> {
        if let Err(error) = ranges::check(self.sizes.features(), ranges) {
            return Err(error);
        }
        copy(ranges, self.memory().ranges);
        Ok(())
    }

    /// The Gaussians as they are now.
    pub fn view(&self) -> GaussianView<'_> {
        GaussianView::of(Record::over(self.record, self.sizes.states()))
    }

    /// Their record, as an image holds it.
    pub fn record(&self) -> &[u32] {
        self.record
    }

    /// Their parameters as those of a [`Mixture`], as an image holds them.
    pub fn mixture_parameters(&self) -> &[f32] {
        self.parameters
    }

    /// Their means and variances.
    pub fn parameters(&self) -> GaussianParameters<'_> {
        let mut variances = &*self.parameters;
        front(&mut variances, self.sizes.states());
        GaussianParameters {
            means: front(&mut variances, self.sizes.states() * self.sizes.features()),
            variances,
        }
    }
}

impl Estimate for GaussiansMut<'_> {
    fn dimensions(&self) -> Dimensions {
        Dimensions::new(self.sizes.states(), 0, self.sizes.features())
    }

    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]) {
        notes.iter_mut().take(self.sizes.states()).for_each(|note| note.0 |= Note::EMISSION);
        Mixture::KIND.estimate(&mut self.memory(), statistics, training, notes);
        Mixture::KIND.complete(&mut self.memory());
    }
}
