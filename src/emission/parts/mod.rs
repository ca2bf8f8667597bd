//! An emission that is a product of parts, each over its own columns of a reading.
//!
//! A part's kind is found through a pointer, so a program holds the code of only those that it names.
//! Each kind is one file here, which implements [`Kind`].

mod diagonal;
mod full;
mod mixture;
mod poisson;
mod product;
mod symbols;
mod train;

use super::ranges::Range;
use crate::Error;
use crate::model::check::MAX_STATES;
use crate::model::estimate::LogPrior;
use crate::model::settings::{Note, Training};
use crate::numeric::random::Random;
use crate::numeric::sum::Sum;
use crate::numeric::words::cast;
pub use full::MAX_CORRELATED;
pub use mixture::MAX_COMPONENTS;
pub use poisson::Poisson;
pub use product::Product;
pub use symbols::Categorical;
pub use train::{PartMut, ProductMut, Trainable};

/// Gaussian mixtures with diagonal covariance. One component makes plain Gaussians.
///
/// The parameters are a row of weights for each state, then the means of each state's components, and
/// then their variances.
pub type Mixture = mixture::Mixture<diagonal::Diagonal>;

/// Gaussian mixtures with full covariance, as [`Mixture`] but with a square table for each component
/// in place of its variances. Each must be symmetric and positive definite.
pub type FullMixture = mixture::Mixture<full::Full>;

/// The sizes of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Sizes {
    /// The model's states.
    pub states: u16,
    /// The columns that it reads.
    pub features: u16,
    /// Its symbols, or its components in each state. Poisson counts have 1.
    pub size: u16,
}

impl Sizes {
    #[inline(always)]
    fn all(self) -> (usize, usize, usize) {
        (self.states.into(), self.features.into(), self.size.into())
    }

    fn are_valid(self) -> bool {
        let (states, features, size) = self.all();
        // No kind has 64 words for each of these, so no length wraps.
        matches!((states, features, size), (1..=MAX_STATES, 1..=super::MAX_FEATURES, 1..))
            && (usize::BITS > 16 || (states * features).saturating_mul(size) <= usize::MAX / 64)
    }
}

/// Adds a part's ln b(k, x) to each state's score, for the features of the reading that are in range.
/// The flag says that all are. It returns `None` if the sizes do not agree.
pub type Scorer = fn(&PartView, &[f32], bool, &mut [f32]) -> Option<()>;

/// What scoring takes of one part.
#[derive(Clone, Copy, Debug)]
pub struct PartView<'a> {
    scorer: Scorer,
    sizes: Sizes,
    /// Each feature's range, and then what the kind derives from its parameters.
    table: &'a [f32],
}

impl<'a> PartView<'a> {
    /// Takes back a part's [`sizes`](Self::sizes) and [`table`](Self::table), for exported source.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn from_table(scorer: Scorer, sizes: Sizes, table: &'a [f32]) -> Self {
        Self { scorer, sizes, table }
    }

    /// Its sizes.
    pub const fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// The table, for tools that write it out as source.
    pub const fn table(&self) -> &'a [f32] {
        self.table
    }

    /// Each feature's valid range.
    #[inline(always)]
    pub fn ranges(&self) -> &'a [Range] {
        cast(self.table.get(..2 * usize::from(self.sizes.features)).unwrap_or_default())
    }

    /// The rest of the table.
    #[inline(always)]
    fn derived(&self) -> &'a [f32] {
        self.table.get(2 * usize::from(self.sizes.features)..).unwrap_or_default()
    }
}

/// Anything that holds a part.
pub trait Part {
    /// The part as it is now.
    fn view(&self) -> PartView<'_>;
}

impl Part for PartView<'_> {
    #[inline(always)]
    fn view(&self) -> PartView<'_> {
        *self
    }
}

/// A part's memory, as its kind is given it.
pub struct Memory<'a> {
    sizes: Sizes,
    parameters: &'a mut [f32],
    ranges: &'a mut [Range],
    derived: &'a mut [f32],
    sums: &'a mut [Sum],
}

/// A kind of part: all but its scoring, which exported source reaches without the rest.
pub trait Kind: Sync {
    /// Its scoring.
    fn scorer(&self) -> Scorer;

    /// How many parameters, derived floats and sums it has, unless it cannot have these sizes.
    fn lens(&self, sizes: Sizes) -> Option<[usize; 3]>;

    /// The range of each feature, unless a narrower one is set.
    fn range(&self, sizes: Sizes) -> Range;

    /// Checks as many parameters as it has.
    fn check(&self, sizes: Sizes, parameters: &[f32]) -> Result<(), Error>;

    /// Derives its table from checked parameters, and rescales their rows of probabilities.
    fn complete(&self, memory: &mut Memory);

    /// Counts a reading that a state emitted with so much probability.
    fn gather(
        &self,
        part: &PartView,
        sums: &mut [Sum],
        reading: &[f32],
        weight: (usize, f32),
    ) -> Option<()>;

    /// Takes on the parameters that the sums make most probable, and notes each state that had data.
    fn estimate(&self, memory: &mut Memory, training: &Training, notes: &mut [Note]) -> Option<()>;

    /// Adds its part of the objective's prior.
    fn add_prior(&self, sizes: Sizes, parameters: &[f32], pseudocount: f32, prior: &mut LogPrior);

    /// Draws one state's features.
    fn sample(
        &self,
        part: (&PartView, &[f32]),
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()>;
}

/// Notes that a state had data.
fn had_data(notes: &mut [Note], state: usize) {
    if let Some(note) = notes.get_mut(state) {
        note.0 &= !Note::EMISSION;
    }
}

/// Adds pseudocount·ln p for each of some parameters.
fn add_logs(parameters: &[f32], pseudocount: f32, prior: &mut LogPrior) {
    parameters.iter().for_each(|&p| prior.add(&[crate::numeric::math::ln(p)], pseudocount, false));
}

/// Makes each checked row of probabilities sum to 1.
fn rescale(table: &mut [f32], width: usize) {
    for row in crate::numeric::rows::rows_mut(table, width) {
        let sum = crate::model::check::divisor(row);
        row.iter_mut().for_each(|entry| *entry = (*entry / sum).abs());
    }
}
