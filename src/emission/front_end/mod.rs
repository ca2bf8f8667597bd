//! The front end turns raw readings into an emission's features.
//!
//! Each column becomes an integer *signal*, and each [`Stage`] makes new signals from the latest few. The last
//! signals are the features. All of it is integer arithmetic, so cores with and without an FPU run the same code.
//! A stream keeps each signal's latest value, and running levels and sums, but no window of readings.
//!
//! A column that is missing or wild keeps its last good value. If that goes for over half of a step's
//! readings, the features that come from it are missing at that step.

mod block;
mod columns;
mod stages;

pub use block::{MAX_STRIDE, Statistic};
pub use columns::{Column, Interval, MAX_COLUMNS, Number};
pub use stages::{MAX_SIGNAL, Operation, Stage};

use crate::model::source::Source;
use crate::numeric::hint::cold;
use crate::numeric::words::{cast, flat, take_many, take_one, view_one, words};
use block::Sums;
use columns::Gaps;
use core::num::NonZero;
use stages::MAX_SIGNALS;

words! {
    /// What comes first in a front end's record. Then come its columns, each stage with its floors, its features
    /// and its intervals.
    pub struct Outline {
        /// The numbers in a reading.
        pub columns: u32,
        stages: u32,
        /// The signals of the columns and of all the stages.
        signals: u32,
        /// The inputs of its block, if it has one.
        summed: u32,
        /// The last so many of those are the features.
        pub features: u32,
        /// The readings to a step.
        pub stride: u32,
        /// The words that a stream keeps for it.
        pub words: u32,
        /// The words of the stages and the features, which lie between the columns and the intervals.
        skipped: u32,
        intervals: u32,
    }
}

words! {
    /// How one of the last signals becomes a feature.
    pub struct Feature<S> {
        /// In f32, what 1 stands for. In fixed point the signal is the feature.
        pub unit: S,
        /// A bit for each column that it comes from.
        pub columns: u32,
    }
}

words! {
    /// What a stream keeps before its signals.
    struct BlockProgress {
        /// The readings so far in this block.
        phase: u32,
        /// A bit for each column that counted at the latest step.
        stepped: u32,
        gaps: Gaps,
    }
}

/// The words that every front end has in a stream.
pub const LEAST_WORDS: usize = size_of::<BlockProgress>() / 4;

/// What a reading has led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Due {
    /// It is part of a block.
    Nothing,
    /// It is part of a block, and is the stream's first.
    Start,
    /// The features are ready for a step of the chain.
    Step,
}

/// The usual front end has a few columns, perhaps their magnitude beside them, and then a block. It has code for
/// its sizes. Any other has zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct UnrolledShape {
    pub columns: usize,
    pub signals: usize,
}

/// Calls a macro with the columns and the signals of each.
macro_rules! with_shapes {
    ($callback:ident) => {
        $callback! { 1 1, 2 2, 3 3, 3 4, 4 4, 6 6 }
    };
}
#[cfg(feature = "ffi-exported")]
pub(crate) use with_shapes;

macro_rules! unrolled {
    ($($columns:literal $signals:literal),*) => { &[$(UnrolledShape { columns: $columns, signals: $signals }),*] };
}

impl UnrolledShape {
    const UNROLLED: &[Self] = with_shapes!(unrolled);

    /// The words that any front end of this shape has in a stream.
    pub const fn least_words(self) -> usize {
        LEAST_WORDS + self.columns + self.signals * (1 + size_of::<Sums>() / 4)
    }
}

/// All that a front end's record holds.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Definition<'a, S> {
    pub columns: &'a [Column<S>],
    pub intervals: &'a [Interval<S>],
    pub stages: &'a [Stage],
    /// One for each input of each stage that [has floors](Operation::has_floors).
    pub floors: &'a [u32],
    pub features: &'a [Feature<S>],
}

impl<S: Number> Definition<'_, S> {
    /// Writes the record.
    pub fn write(&self, record: &mut impl Extend<u32>) {
        let Self { columns, intervals, stages, mut floors, features } = *self;
        let outline = Outline {
            features: features.len() as u32,
            skipped: ((size_of_val(stages) + size_of_val(features)) / 4 + floors.len()) as u32,
            intervals: intervals.len() as u32,
            ..stages.iter().fold(Outline::new(columns.len() as u32), Outline::and)
        };
        let mut add = |words: &[u32]| record.extend(words.iter().copied());
        [flat(&outline), cast(columns)].into_iter().for_each(&mut add);
        for stage in stages {
            add(flat(stage));
            add(floors.split_off(..stage.floors()).unwrap_or_default());
        }
        [cast(features), cast(intervals)].into_iter().for_each(add);
    }
}

impl Outline {
    /// With no stages yet. Each column has its signal, and a count of its gaps.
    fn new(columns: u32) -> Self {
        let words = LEAST_WORDS as u32 + 2 * columns;
        let [stages, summed, features, skipped, intervals] = [0; 5];
        Self {
            columns,
            stages,
            signals: columns,
            summed,
            features,
            stride: 1,
            words,
            skipped,
            intervals,
        }
    }

    /// `==` would call the C library.
    fn is(&self, other: &Self) -> bool {
        let pairs = flat::<_, u32>(self).iter().zip(flat::<_, u32>(other));
        pairs.fold(0, |bits, (own, other)| bits | (own ^ other)) == 0
    }

    fn and(self, stage: &Stage) -> Self {
        Self {
            stages: self.stages + 1,
            signals: self.signals + stage.outputs(),
            summed: if stage.is(Operation::Block) { stage.inputs } else { self.summed },
            stride: self.stride.max(stage.stride()),
            words: self.words + stage.outputs() + stage.memory(),
            ..self
        }
    }
}

/// A front end's record, for readings in f32 or in whole units.
#[derive(Clone, Copy, Debug)]
pub struct FrontEnd<'a, W, S> {
    outline: &'a Outline,
    columns: &'a [Column<S>],
    /// From the stages on.
    rest: W,
}

/// A front end's part of a stream.
struct Memory<'a> {
    progress: &'a mut BlockProgress,
    /// For each column, how many of this block's readings it has missed.
    misses: &'a mut [u32],
    sums: &'a mut [Sums],
    signals: &'a mut [i32],
    /// The running levels that residuals are taken from.
    levels: &'a mut [u32],
}

impl<'a> Memory<'a> {
    #[inline(always)]
    fn over(
        mut words: &'a mut [u32],
        Outline { columns, summed, signals, .. }: Outline,
    ) -> Option<Self> {
        let progress = take_one(&mut words)?;
        let misses = take_many(&mut words, columns as usize)?;
        // A sound record has few, and the compiler can then see that the product does not wrap.
        let sums = take_many(&mut words, usize::from(summed as u16) % MAX_SIGNALS)?;
        Some(Self {
            progress,
            misses,
            sums,
            signals: take_many(&mut words, signals as usize)?,
            levels: words,
        })
    }
}

/// How many columns of the latest reading were missing or wild, in a front end's part of a stream.
pub fn ignored(mut words: &[u32]) -> usize {
    view_one::<BlockProgress>(&mut words).map_or(0, |progress| progress.gaps.ignored as usize)
}

impl<'a, W: Source<'a>, S: Number> FrontEnd<'a, W, S> {
    /// The one that a source starts with.
    #[inline(always)]
    pub fn read(mut source: W) -> Option<Self> {
        let outline: &Outline = source.many(1)?.first()?;
        Some(Self { outline, columns: source.many(outline.columns as usize)?, rest: source })
    }

    /// The front end's sizes.
    #[inline(always)]
    pub fn outline(&self) -> Outline {
        *self.outline
    }

    /// The code that suits it.
    pub fn shape(&self) -> UnrolledShape {
        let mut source = self.rest;
        let columns = self.columns.len();
        let mut next = || source.one::<Stage>().filter(|_| self.outline.stride > 1);
        let signals = match next() {
            Some(first) if first.is(Operation::Block) => columns,
            Some(first) if first.is(Operation::Magnitude) => next()
                .filter(|own| own.is(Operation::Block) && own.first == 0)
                .map_or(0, |_| columns + 1),
            _ => 0,
        };
        Some(UnrolledShape { columns, signals })
            .filter(|own| UnrolledShape::UNROLLED.contains(own))
            .unwrap_or_default()
    }

    /// Takes in one reading, and writes the `features` if a step is due. It fails only if a slice is too short.
    /// The constants are its [`shape`](Self::shape), or zeros.
    #[inline(always)]
    pub fn push<const COLUMNS: usize, const SIGNALS: usize>(
        &self,
        words: &mut [u32],
        reading: &[S],
        features: &mut [S],
    ) -> Option<Due> {
        let within = if COLUMNS > 0 {
            self.push_within_block::<COLUMNS, SIGNALS>(words, reading)
        } else {
            None
        };
        within.or_else(|| self.push_by_stages(words, reading, features))
    }

    /// A push with no loops, for a whole reading that follows another and ends no block. For any other it changes
    /// nothing that matters.
    #[inline(always)]
    pub fn push_within_block<const COLUMNS: usize, const SIGNALS: usize>(
        &self,
        words: &mut [u32],
        reading: &[S],
    ) -> Option<Due> {
        let known = Outline {
            columns: COLUMNS as u32,
            summed: SIGNALS as u32,
            signals: SIGNALS as u32,
            ..*self.outline
        };
        let Memory { progress, sums, signals, .. } = Memory::over(words, known)?;
        let (phase, signals, mut inputs) =
            (progress.phase.wrapping_add(1), signals.first_chunk_mut()?, [0; SIGNALS]);
        let is_usual = phase < self.outline.stride && progress.gaps.is_steady != 0;
        if !is_usual || columns::take_in(self.columns.get(..COLUMNS)?, reading, &mut inputs)? != 0 {
            return None;
        }
        if let (axes, [magnitude]) = inputs.split_at_mut_checked(COLUMNS)? {
            *magnitude = stages::magnitude(axes);
        }
        (*signals, progress.phase) = (inputs, phase);
        block::add(sums, &inputs, false);
        Some(Due::Nothing)
    }

    /// A push for any reading and any stages.
    #[inline(always)]
    pub fn push_by_stages(
        &self,
        words: &mut [u32],
        reading: &[S],
        features: &mut [S],
    ) -> Option<Due> {
        let Memory { progress, misses, sums, signals, mut levels } =
            Memory::over(words, *self.outline)?;
        let lacking = columns::take_in(self.columns, reading, signals)?;
        let (mut is_first, mut waiting) = (false, Due::Nothing);
        if lacking != 0 || progress.gaps.is_steady == 0 {
            cold();
            waiting = if progress.gaps.has_begun == 0 { Due::Start } else { Due::Nothing };
            let clamped = self.clamp(lacking & progress.gaps.lacking, reading, signals)?;
            is_first = progress.gaps.note(lacking, clamped, misses);
        }
        let (mut source, mut lost) = (self.rest, None);
        for _ in 0..self.outline.stages {
            let stage: &Stage = source.many(1)?.first()?;
            let floors = source.take_words(stage.floors())?;
            let (inputs, outputs) = signals
                .get_mut(stage.first as usize..)?
                .split_at_mut_checked(stage.inputs as usize)?;
            if !stage.is(Operation::Block) {
                stage.apply(inputs, floors, outputs, &mut levels, is_first)?;
                continue;
            }
            block::add(sums, inputs, is_first);
            progress.phase = progress.phase.wrapping_add(1);
            if progress.phase < self.outline.stride {
                return Some(waiting);
            }
            block::finish(sums, floors, stage, outputs)?;
            // The later stages see blocks, and start afresh when a column comes back.
            let own = *lost.insert(columns::lost(misses, self.outline.stride));
            is_first = !own & !progress.stepped != 0;
            (progress.phase, progress.stepped) = (0, !own);
        }
        let lost = lost.unwrap_or_else(|| columns::lost(misses, 1));
        let each = source.many::<Feature<S>>(self.outline.features as usize)?;
        let last = signals.get(signals.len().checked_sub(each.len())?..)?;
        for ((feature, own), &signal) in
            features.get_mut(..each.len())?.iter_mut().zip(each).zip(last)
        {
            *feature =
                if own.columns & lost == 0 { S::feature(signal, own.unit) } else { S::MISSING };
        }
        Some(Due::Step)
    }

    /// See [`columns::clamp`].
    #[inline(always)]
    fn clamp(&self, lasting: u32, reading: &[S], signals: &mut [i32]) -> Option<u32> {
        let mut source = self.rest;
        source.take_words(self.outline.skipped as usize)?;
        let intervals = source.many(self.outline.intervals as usize)?;
        Some(columns::clamp(intervals, lasting, reading, signals))
    }

    /// Takes in so many gaps, and returns how many steps of the chain they make. Levels stay as they were.
    pub fn skip(&self, words: &mut [u32], readings: u32) -> Option<u32> {
        let Memory { progress, misses, sums, .. } = Memory::over(words, *self.outline)?;
        // After a `clamp`, some compilers keep a panic for dividing by 0.
        let stride = NonZero::new(self.outline.stride.min(MAX_STRIDE))?;
        let mut gaps = readings;
        let total = progress.phase % stride + readings % stride;
        let steps = readings / stride + total / stride;
        if steps > 0 {
            // The block that was under way counts as a gap.
            sums.iter_mut().for_each(Sums::clear);
            columns::lost(misses, stride.get());
            (gaps, progress.stepped) = (total % stride, 0);
        }
        if readings > 0 {
            progress.gaps.note(
                u32::MAX >> (MAX_COLUMNS - misses.len().clamp(1, MAX_COLUMNS)),
                0,
                &mut [],
            );
        }
        misses.iter_mut().for_each(|own| *own = own.wrapping_add(gaps));
        block::hold(sums, gaps);
        progress.phase = total % stride;
        Some(steps)
    }
}

impl<'a, S: Number> FrontEnd<'a, Option<&'a [u32]>, S> {
    /// Whether its sizes agree with its stages and fill its record. Any other numbers in it are safe.
    pub(crate) fn is_sound(&self) -> bool {
        self.recount().is_some_and(|own| own.is(self.outline))
    }

    /// Whether it fits the buffers of another.
    pub(crate) fn has_sizes_of(&self, other: &Self) -> bool {
        Outline { intervals: other.outline.intervals, ..*self.outline }.is(other.outline)
    }

    fn recount(&self) -> Option<Outline> {
        let (stated, mut source) = (self.outline, self.rest);
        if !(1..=MAX_COLUMNS).contains(&self.columns.len()) {
            return None;
        }
        let mut outline = Outline::new(stated.columns);
        for _ in 0..stated.stages {
            let stage = source.one::<Stage>().filter(|own| own.is_sound(outline.signals))?;
            if outline.stride != 1 && stage.stride() != 1 {
                return None;
            }
            source.take_words(stage.floors())?;
            outline = outline.and(&stage);
        }
        let features = stated.features.min(outline.signals).max(1);
        source.many::<Feature<S>>(features as usize)?;
        let skipped = self.rest?.len() - source?.len();
        let left = size_of_val(source?);
        let intervals = (left / size_of::<Interval<S>>()) as u32;
        let outline = Outline { features, skipped: skipped as u32, intervals, ..outline };
        left.is_multiple_of(size_of::<Interval<S>>()).then_some(outline)
    }
}
