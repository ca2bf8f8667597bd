//! Parts as one emission: ln b(k, x) is the sum of theirs.

use super::kind::{Reading, Record, Scorer};
use super::registry;
use crate::emission::evidence::{Emission, Evidence, Inputs, Missing};
use crate::emission::gather::BLOCK;
use crate::emission::ranges::find_missing;
use crate::emission::training::Gather;
use crate::error::Error;
use crate::kernel::work::apart;
use crate::kernel::{lanes::fill_row, target::refill};
use crate::model::source::Source;
use crate::numeric::hint::{cold, inlined};
use crate::numeric::rows::rows_mut;

/// What scoring takes of one part.
#[derive(Clone, Copy, Debug)]
pub struct PartView<'a> {
    pub(crate) scorer: Scorer,
    pub(crate) record: Record<'a>,
}

impl<'a> PartView<'a> {
    /// One whose record fills some words, for exported source.
    #[doc(hidden)]
    pub const fn over(scorer: Scorer, words: &'a [u32], states: usize) -> Self {
        Self { scorer, record: Record::over(words, states) }
    }

    /// The part's sizes.
    pub const fn sizes(&self) -> super::kind::Sizes {
        self.record.sizes
    }

    /// Each feature's valid range.
    pub const fn ranges(&self) -> &'a [[f32; 2]] {
        self.record.ranges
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

/// The parts of a product, wherever they lie.
pub trait Parts: Copy {
    /// The numbers in a reading.
    fn features(self) -> usize;

    /// Shows `visit` each part in turn, until it returns `None`.
    fn each(self, visit: impl FnMut(PartView) -> Option<()>) -> Option<()>;

    /// Adds each part's scores for its own features of a reading.
    #[inline(always)]
    fn add_scores<const N: usize>(self, reading: Screened, scores: &mut [f32]) -> Option<Missing> {
        let (Screened { mut values, are_complete }, mut missing) = (reading, Missing::NONE);
        self.each(
            #[inline(always)]
            |PartView { scorer, record }| {
                let features =
                    record.features(values.split_off(..record.sizes.features())?, are_complete);
                let reading = Reading { features, table: record.table, size: record.sizes.size() };
                if record.sizes.states() != scores.len() {
                    return None;
                }
                missing = missing.and(scorer(&reading, scores)?);
                Some(())
            },
        )?;
        if missing.wild() > 0 {
            cold();
            apart::<_, _, N>(
                scores,
                inlined!(|scores: &mut [f32]| weigh_wild(&{ self }, reading.values, scores)),
            )?;
        }
        Some(missing)
    }
}

/// Lets each part weigh its own wild features of a reading.
#[inline(never)]
fn weigh_wild(parts: &impl Parts, mut values: &[f32], scores: &mut [f32]) -> Option<()> {
    parts.each(|PartView { record, .. }| {
        let own = values.split_off(..record.sizes.features())?;
        record.weigh_wild(own, find_missing(own, record.ranges), scores);
        Some(())
    })
}

impl<P: Part> Parts for &[P] {
    #[inline(always)]
    fn features(self) -> usize {
        self.iter().map(|part| part.view().sizes().features()).sum()
    }

    #[inline(always)]
    fn each(self, visit: impl FnMut(PartView) -> Option<()>) -> Option<()> {
        self.iter().map(Part::view).try_for_each(visit)
    }
}

/// What gives the scorer for each part of an image.
pub trait Scorers: Copy {
    /// The scorer of a model's part at `index`.
    fn scorer(self, index: usize, record: &Record) -> Option<Scorer>;
}

/// Exported source names one for each part, so that no other kind is linked.
impl Scorers for &[Scorer] {
    #[inline(always)]
    fn scorer(self, index: usize, _: &Record) -> Option<Scorer> {
        self.get(index).copied()
    }
}

/// The scorers of every kind.
#[derive(Clone, Copy, Debug)]
pub struct AllKinds;

impl Scorers for AllKinds {
    #[inline(always)]
    fn scorer(self, _: usize, record: &Record) -> Option<Scorer> {
        Some(registry::entry(record.kind)?.kind.scorer(record.sizes))
    }
}

/// The word that comes before the records of a product's parts.
#[derive(Clone, Copy)]
pub(crate) struct ProductWord {
    /// Bits 0 to 15.
    pub parts: u16,
    /// Bits 16 to 31: the features of all the parts together.
    pub features: u16,
}

impl ProductWord {
    #[inline(always)]
    pub const fn of_word(word: u32) -> Self {
        Self { parts: word as u16, features: (word >> 16) as u16 }
    }

    #[inline(always)]
    pub const fn word(self) -> u32 {
        self.parts as u32 | (self.features as u32) << 16
    }
}

/// The parts of one of an image's models: a `ProductWord`, and their records.
#[derive(Clone, Copy, Debug)]
pub struct Stored<W, K> {
    records: W,
    scorers: K,
    states: usize,
    parts: usize,
    features: usize,
}

impl<'a, W: Source<'a>, K: Scorers> Stored<W, K> {
    /// Takes the next model's.
    #[inline(always)]
    pub(crate) fn read(source: &mut W, scorers: K, states: usize) -> Option<Self> {
        let header = ProductWord::of_word(source.word()?);
        let (parts, features) = (header.parts.into(), header.features.into());
        let this = Self { records: *source, scorers, states, parts, features };
        (0..parts).try_for_each(|_| Record::read(source, states).map(drop)).map(|()| this)
    }

    /// Each part's record.
    #[inline(always)]
    pub fn records(mut self) -> impl Iterator<Item = Record<'a>> {
        (0..self.parts).map_while(move |_| Record::read(&mut self.records, self.states))
    }
}

impl<'a, W: Source<'a>, K: Scorers> Parts for Stored<W, K> {
    #[inline(always)]
    fn features(self) -> usize {
        self.features
    }

    #[inline(always)]
    fn each(self, mut visit: impl FnMut(PartView) -> Option<()>) -> Option<()> {
        for (index, record) in self.records().enumerate() {
            visit(PartView { scorer: self.scorers.scorer(index, &record)?, record })?;
        }
        Some(())
    }
}

/// A reading that has been admitted.
#[derive(Clone, Copy, Debug)]
pub struct Screened<'x> {
    pub(crate) values: &'x [f32],
    /// Whether all are known to be in range.
    pub(crate) are_complete: bool,
}

/// The emission for readings. One has the first part's features, then the second's, and so on. A symbol is
/// its number. A feature that is NaN or outside its range is missing, and each number outside its range lowers
/// every score by 50. It may also lie in a [fringe](crate::emission::fringes::Fringe).
#[derive(Clone, Copy, Debug)]
pub struct Readings<P> {
    pub(crate) states: usize,
    pub(crate) parts: P,
}

impl<P: Parts> Readings<P> {
    /// Joins parts for so many states. Any other number is refused when they score a reading.
    #[inline(always)]
    pub const fn new(states: usize, parts: P) -> Self {
        Self { states, parts }
    }

    /// The parts, in the order of their features in a reading.
    pub const fn parts(&self) -> P {
        self.parts
    }

    /// Writes each state's score for a reading, and returns how many features count as missing.
    ///
    /// # Errors
    /// [`Error::Size`] or [`Error::Buffer`].
    #[inline(always)]
    pub fn write_scores<const N: usize>(
        &self,
        reading: &[f32],
        scores: &mut [f32],
    ) -> Result<usize, Error> {
        let admitted = self.admit(Some(reading))?;
        let scores = scores.get_mut(..self.states);
        let evidence = self.scores::<N>(admitted, scores.ok_or(Error::Buffer)?);
        Ok(evidence.ok_or(Error::Size)?.missing.count())
    }
}

impl<P: Parts> Emission for Readings<P> {
    /// `None` is a gap.
    type Input<'x> = Option<&'x [f32]>;
    type Admitted<'x> = Option<Screened<'x>>;

    const WRITES_ALL_SCORES: bool = true;

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        match reading {
            Some(values) if values.len() != self.parts.features() || values.is_empty() => {
                Err(Error::Size)
            }
            _ => Ok(reading.map(|values| Screened { values, are_complete: false })),
        }
    }

    /// The models of an image have the same ranges.
    #[inline(always)]
    fn admit_for_all<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        Ok(self.admit(reading)?.map(|Screened { values, .. }| {
            let mut rest = values;
            let is_complete = |part: PartView| {
                let features =
                    part.record.features(rest.split_off(..part.sizes().features())?, false);
                features.are_all_there().then_some(())
            };
            Screened { values, are_complete: self.parts.each(is_complete).is_some() }
        }))
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        reading: Self::Admitted<'x>,
        row: &'a mut [f32],
    ) -> Option<Evidence<'a>> {
        // Adding to −0 changes nothing, so the compiler leaves that out.
        fill_row(row, -0.0);
        let missing = match reading {
            Some(reading) => self.parts.add_scores::<N>(reading, row)?,
            None => Missing::new(self.parts.features(), 0),
        };
        Some(Evidence::scores(row, if missing.wild() > 0 { missing.charged() } else { missing }))
    }

    /// Each part scores a block of readings in its turn, and so is looked up only once for them.
    #[inline(always)]
    fn write_all_scores<'x, const N: usize>(
        &self,
        mut readings: impl Inputs<Self::Input<'x>>,
        mut table: &mut [f32],
    ) -> Option<()> {
        let states = if N == 0 { self.states } else { N };
        let features = self.parts.features();
        let mut block = heapless::Vec::<_, BLOCK>::new();
        while readings.len() > 0 {
            refill(&mut block, &mut readings);
            let table = table.split_off_mut(..block.len() * states)?;
            if !block.iter().flatten().all(|values| values.len() == features && features > 0) {
                return None;
            }
            fill_row(table, -0.0);
            let (mut first, mut wild) = (0, 0);
            self.parts.each(|PartView { scorer, record }| {
                let own = first..first + record.sizes.features();
                if record.sizes.states() != states {
                    return None;
                }
                let mut reading = Reading {
                    features: record.features(&[], false),
                    table: record.table,
                    size: record.sizes.size(),
                };
                for (values, row) in block.iter().zip(rows_mut(table, states)) {
                    let Some(values) = values else { continue };
                    reading.features.values = values.get(own.clone())?;
                    wild |= scorer(&reading, row)?.wild();
                }
                first = own.end;
                Some(())
            })?;
            for (values, row) in block.iter().zip(rows_mut(table, states)).take_while(|_| wild > 0)
            {
                values.map_or(Some(()), |values| weigh_wild(&self.parts, values, row))?;
            }
        }
        Some(())
    }
}

/// Each part keeps its own statistics, so the counts take only the chain's.
impl<P: Part> Gather for Readings<&[P]> {}
