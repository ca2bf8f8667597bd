//! What an emission gives a step.

use crate::error::Error;
use crate::numeric::hint::cold;
use crate::numeric::score::Score;
use crate::numeric::short::ONE;
use crate::numeric::total::Total;
use crate::numeric::words::Words;

/// What one observation says about each state.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a, S = f32> {
    /// One a state.
    pub row: &'a [S],
    /// What its entries are.
    pub unit: Unit,
    /// What the observation lacked.
    pub missing: Missing,
}

/// What the entries of [`Evidence`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// ln b(k, x). None is NaN or +∞.
    Scores,
    /// b(k, x), perhaps times a number that all states share. In fixed point they are short floats.
    Factors {
        /// Unless this is 255, none is above 1, and none but 0 is more halvings below it.
        max_halvings: u32,
        /// See [`Emission::is_moderate`].
        is_moderate: bool,
    },
}

impl<'a, S> Evidence<'a, S> {
    /// Scores for an observation that lacked so much.
    #[inline(always)]
    pub fn scores(row: &'a [S], missing: Missing) -> Self {
        Self { row, unit: Unit::Scores, missing }
    }
}

/// What a number outside its range costs in nats, in every state and model alike. So it decides
/// nothing, but an anomaly score shows it. NaN costs nothing.
pub const WILD: i16 = 50;

/// The features of a reading that do not count: all of them in the low half, and the wild ones in the high half.
/// The top bit says that the scores have been lowered for those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Missing {
    counts: u32,
}

#[allow(unsafe_code)]
// SAFETY: it is a word.
unsafe impl Words for Missing {}

impl Missing {
    /// No feature.
    pub const NONE: Self = Self { counts: 0 };
    const CHARGED: u32 = 1 << 31;

    /// So many features, of which some are wild.
    #[inline(always)]
    pub fn new(count: usize, wild: usize) -> Self {
        Self { counts: count as u32 | (wild as u32) << 16 }
    }

    /// One feature, by its value.
    #[inline(always)]
    pub fn of(value: f32) -> Self {
        Self::new(1, (!value.is_nan()).into())
    }

    /// How many there are.
    #[inline(always)]
    pub fn count(self) -> usize {
        (self.counts as u16).into()
    }

    /// How many of them are numbers outside their range.
    #[inline(always)]
    pub fn wild(self) -> usize {
        ((self.counts & !Self::CHARGED) >> 16) as usize
    }

    /// Records that the scores have been lowered for the wild features.
    #[inline(always)]
    pub(crate) fn charged(self) -> Self {
        Self { counts: self.counts | Self::CHARGED }
    }

    /// Lowers a log-probability for the wild ones, unless the scores had that already.
    #[inline(always)]
    pub(crate) fn charge(self, total: &mut Total) {
        if (Self::new(0, 1).counts..Self::CHARGED).contains(&self.counts) {
            cold();
            (0..self.wild()).for_each(|_| total.add_fixed(-i32::from(WILD) * ONE));
        }
    }

    #[inline(always)]
    pub(crate) fn and(self, other: Self) -> Self {
        Self { counts: self.counts.wrapping_add(other.counts) }
    }
}

/// A kind of observation, with logarithms of type `S`. In its methods, `N` is the number of states, or 0.
pub trait Emission<S: Score = f32>: Copy {
    /// One observation, as a caller has it.
    type Input<'x>: Copy;
    /// One that has been admitted.
    type Admitted<'x>: Copy;

    /// Whether its [`evidence`](Self::evidence) is factors.
    const HAS_FACTORS: bool = false;

    /// Whether it writes its evidence in the row that it is given. If not, that row may be empty.
    const WRITES_ROW: bool = true;

    /// Whether its evidence is always scores, and it has [`write_all_scores`](Self::write_all_scores).
    const WRITES_ALL_SCORES: bool = false;

    /// The number of states.
    fn states(&self) -> usize;

    /// Checks an observation. Nothing else can refuse one.
    fn admit<'x>(&self, input: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error>;

    /// Does once what each model of an image would otherwise do again.
    #[inline(always)]
    fn admit_for_all<'x>(&self, input: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        self.admit(input)
    }

    /// An observation's scores, for the max-plus step. They lie in a table or in `row`. There are none if the sizes
    /// do not agree.
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        admitted: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>>;

    /// Writes a row of those for each observation, faster than one at a time. It fails if one is not valid.
    fn write_all_scores<'x, const N: usize>(
        &self,
        _: impl Inputs<Self::Input<'x>>,
        _table: &mut [S],
    ) -> Option<()> {
        None
    }

    /// Like [`scores`](Self::scores), for the sum-product step. A kind that has probabilities to hand gives those.
    #[inline(always)]
    fn evidence<'a, 'x: 'a, const N: usize>(
        &'a self,
        admitted: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        self.scores::<N>(admitted, row)
    }

    /// Whether every factor that it gives is 0, or from 2⁻⁶⁰ to 2²⁵.
    #[inline(always)]
    fn is_moderate(&self) -> bool {
        true
    }

    /// This emission, for code that has been chosen because it [is moderate](Self::is_moderate).
    #[inline(always)]
    fn assume_moderate(self) -> Self {
        self
    }
}

/// Observations in order.
pub trait Inputs<T>: DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone {}
impl<T, I: DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone> Inputs<T> for I {}

/// Finds the first observation that is not valid.
#[inline(never)]
pub fn check<'x, S: Score, E: Emission<S>>(
    emission: E,
    inputs: impl Inputs<E::Input<'x>>,
) -> Result<(), Error> {
    inputs.enumerate().try_for_each(|(position, input)| {
        emission.admit(input).map(drop).map_err(|error| error.at(position))
    })
}
