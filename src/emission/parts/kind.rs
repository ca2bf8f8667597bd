//! What every kind of part has.

use crate::emission::evidence::{Missing, WILD};
use crate::emission::fringes::favour;
use crate::emission::gather::Steps;
use crate::emission::ranges::{Features, Range};
use crate::emission::statistics::{Dimensions, Statistics};
use crate::error::Error;
use crate::kernel::target::for_width;
use crate::model::check::{MAX_FEATURES, MAX_STATES, divisor};
use crate::model::settings::{Note, Training};
use crate::model::source::Source;
use crate::numeric::random::Random;
use crate::numeric::rows::{front, front_mut, get, rows_mut, set};
use crate::numeric::words::{cast, cast_mut};

/// The sizes of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The model's states.
    pub states: u16,
    /// The columns that it reads.
    pub features: u16,
    /// The number of symbols, or of components in each state. Poisson counts have 1.
    pub size: u16,
}

impl Sizes {
    pub(crate) const fn states(self) -> usize {
        self.states as usize
    }

    pub(crate) const fn features(self) -> usize {
        self.features as usize
    }

    pub(crate) const fn size(self) -> usize {
        self.size as usize
    }

    pub(crate) const fn are_valid(self) -> bool {
        // No kind has 64 words for each of these, so no length wraps.
        matches!(
            (self.states(), self.features(), self.size),
            (1..=MAX_STATES, 1..=MAX_FEATURES, 1..=255)
        ) && (self.states() * self.features()).saturating_mul(self.size()) <= usize::MAX / 64
    }
}

/// What scoring reads of one part.
///
/// It is stored as a `PartWord`, the length of its table, the words of
/// its fringes, each feature's range, the table, which the kind derives from its parameters, and the fringes.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub(crate) kind: u8,
    pub(crate) sizes: Sizes,
    pub(crate) ranges: &'a [Range],
    pub(crate) table: &'a [f32],
    pub(crate) fringes: &'a [u32],
}

/// The words before a record's ranges.
pub(crate) const HEADER: usize = 3;

/// The first word of a part's record.
#[derive(Clone, Copy)]
pub(crate) struct PartWord {
    /// Bits 0 to 7.
    pub kind: u8,
    /// Bits 8 to 15.
    pub size: u8,
    /// Bits 16 to 31.
    pub features: u16,
}

impl PartWord {
    #[inline(always)]
    pub const fn of_word(word: u32) -> Self {
        Self { kind: word as u8, size: (word >> 8) as u8, features: (word >> 16) as u16 }
    }

    #[inline(always)]
    pub const fn word(self) -> u32 {
        self.kind as u32 | (self.size as u32) << 8 | (self.features as u32) << 16
    }
}

impl<'a> Record<'a> {
    #[inline(always)]
    const fn empty(header: u32, states: usize) -> Self {
        let PartWord { kind, size, features } = PartWord::of_word(header);
        let sizes = Sizes { states: states as u16, features, size: size as u16 };
        Self { kind, sizes, ranges: &[], table: &[], fringes: &[] }
    }

    /// Takes the next one.
    #[inline(always)]
    pub(crate) fn read(source: &mut impl Source<'a>, states: usize) -> Option<Self> {
        let [header, table, fringes]: [u32; HEADER] = source.one()?;
        let this = Self::empty(header, states);
        let ranges = source.take(2 * this.sizes.features())?;
        let table = source.take(table as usize)?;
        Some(Self { ranges, table, fringes: source.take_words(fringes as usize)?, ..this })
    }

    /// The one that fills some words.
    #[inline(always)]
    pub(crate) const fn over(mut words: &'a [u32], states: usize) -> Self {
        let header = front(&mut words, HEADER);
        let this = Self::empty(get(header, 0), states);
        let ranges = cast(front(&mut words, 2 * this.sizes.features()));
        Self {
            ranges,
            table: cast(front(&mut words, get(header, 1) as usize)),
            fringes: words,
            ..this
        }
    }

    /// The [`number`](Kind::number) of its kind.
    pub const fn kind(&self) -> u8 {
        self.kind
    }

    /// The words that are stored before its table.
    pub(crate) const fn words_before_table(&self) -> usize {
        HEADER + 2 * self.ranges.len()
    }

    /// The words that it is stored in.
    pub const fn words(&self) -> usize {
        self.words_before_table() + self.table.len() + self.fringes.len()
    }

    /// The part's sizes.
    pub const fn sizes(&self) -> Sizes {
        self.sizes
    }

    /// Each feature's valid range.
    pub const fn ranges(&self) -> &'a [Range] {
        self.ranges
    }

    /// Lowers every score for each of the part's `values` that is wild, and favours the nearest states.
    #[inline(always)]
    pub(crate) fn weigh_wild(&self, values: &[f32], missing: Missing, scores: &mut [f32]) {
        if missing.wild() > 0 {
            let charge = (missing.wild() as i32 * -i32::from(WILD)) as f32;
            scores.iter_mut().for_each(|score| *score += charge);
            favour(cast(self.fringes), values, scores);
        }
    }

    #[inline(always)]
    pub(crate) fn features<'x>(&self, values: &'x [f32], are_complete: bool) -> Features<'x>
    where
        'a: 'x,
    {
        Features { values, ranges: self.ranges, are_complete }
    }
}

/// A part's memory, as its kind is given it to change.
pub struct Memory<'a> {
    pub(crate) sizes: Sizes,
    pub(crate) parameters: &'a mut [f32],
    pub(crate) ranges: &'a mut [Range],
    pub(crate) table: &'a mut [f32],
}

impl<'a> Memory<'a> {
    /// Writes the header of a record, and lends the rest.
    pub(crate) const fn new(
        kind: u8,
        sizes: Sizes,
        parameters: &'a mut [f32],
        mut record: &'a mut [u32],
    ) -> Self {
        let header = front_mut(&mut record, HEADER);
        let ranges = cast_mut(front_mut(&mut record, 2 * sizes.features()));
        set(header, 0, PartWord { kind, size: sizes.size as u8, features: sizes.features }.word());
        set(header, 1, record.len() as u32);
        set(header, 2, 0);
        Self { sizes, parameters, ranges, table: cast_mut(record) }
    }
}

/// Adds a part's ln b(k, x) to each state's score, for the features that are in range, and returns the
/// others. If none is in range it adds nothing. It returns `None` if the sizes do not agree.
pub type Scorer = fn(&Reading, &mut [f32]) -> Option<Missing>;

/// A part's features of one reading, with what scores them.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    pub(crate) features: Features<'a>,
    pub(crate) table: &'a [f32],
    pub(crate) size: usize,
}

/// The scoring of a kind, which a program can link without the rest.
pub trait Scoring {
    /// A [`Scorer`]. `K` is the kind's [`width`](Kind::width), or 0 for any.
    fn score<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing>;

    /// The scorer for a part that is built at run time.
    fn scorer_for(width: usize) -> Scorer {
        for_width!(width, K => Self::score::<K>)
    }
}

/// The lengths of what a part holds.
#[derive(Clone, Copy, Debug)]
pub struct Lengths {
    pub(crate) parameters: usize,
    /// How many of the first of those have a pseudocount.
    pub(crate) with_prior: usize,
    pub(crate) table: usize,
    pub(crate) statistics: Dimensions,
}

/// A kind of part.
pub trait Kind: Sync {
    /// The number that stands for this kind in a record.
    fn number(&self) -> u8;

    /// The size for which its scorer is unrolled.
    fn width(&self, sizes: Sizes) -> usize {
        sizes.states()
    }

    /// The function that scores a part of these sizes.
    fn scorer(&self, sizes: Sizes) -> Scorer;

    /// The lengths of what it holds, unless it cannot have these sizes.
    fn lengths(&self, sizes: Sizes) -> Option<Lengths>;

    /// The range of each feature, unless a narrower one is set.
    fn range(&self, sizes: Sizes) -> Range;

    /// Checks as many parameters as it has.
    fn check(&self, sizes: Sizes, parameters: &[f32]) -> Result<(), Error>;

    /// Whether a table of the right length can give no score that is NaN or +∞.
    fn is_sound(&self, record: &Record) -> bool;

    /// Derives its table from checked parameters, and rescales their rows of probabilities.
    fn complete(&self, memory: &mut Memory);

    /// Counts a block of steps.
    fn gather(&self, record: &Record, steps: Steps, statistics: &mut Statistics) -> Option<()>;

    /// Takes on the parameters that the statistics make most probable, and notes each state that had data.
    fn estimate(
        &self,
        memory: &mut Memory,
        statistics: &Statistics,
        training: &Training,
        notes: &mut [Note],
    ) -> Option<()>;

    /// Draws one state's features.
    fn sample(
        &self,
        part: Sampled,
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()>;
}

/// What sampling reads of one part.
#[derive(Clone, Copy, Debug)]
pub struct Sampled<'a> {
    pub(crate) record: Record<'a>,
    pub(crate) parameters: &'a [f32],
}

impl Sampled<'_> {
    /// Draws its features in one state.
    pub(crate) fn sample(
        self,
        kind: &dyn Kind,
        state: u8,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Result<(), Error> {
        if u16::from(state) >= self.record.sizes.states {
            return Err(Error::State { position: 0 });
        }
        let fits = reading.len() == self.record.sizes.features();
        fits.then(|| kind.sample(self, state.into(), random, reading)).flatten().ok_or(Error::Size)
    }
}

/// Notes that a state had data.
pub(super) fn had_data(notes: &mut [Note], state: usize) {
    if let Some(note) = notes.get_mut(state) {
        note.0 &= !Note::EMISSION;
    }
}

/// Makes each checked row of probabilities sum to 1.
pub(super) fn rescale(table: &mut [f32], width: usize) {
    for row in rows_mut(table, width) {
        let sum = divisor(row);
        row.iter_mut().for_each(|entry| *entry = (*entry / sum).abs());
    }
}
