//! Whether an image can take the place of the one that a program was built with.
//!
//! The program's buffers have the sizes of its own image, and it reads tables without looking for their ends. So every
//! word that gives a size must be as it is there, or else lead only to words within the image. Any other word is a
//! number to safe code. This takes a fraction of the flash of [`Image::check`](super::check::Image::check), which also
//! looks at those numbers.

use super::check::{Slice, StoredParts, TemperedMixtures, TemperedParts};
use super::layout::{Census, Header, Input, Job, Purpose, Section, Settings};
use super::read::{Reader, Recorded, Sections};
use super::sealed::{Sealed, Unfit};
use crate::emission::classifier::ClassifierView;
use crate::emission::codebook::{Quantised, Quantiser};
use crate::emission::fixed::columns::FixedColumns;
use crate::emission::front_end::{FrontEnd, Number};
use crate::emission::parts::plain::GaussianView;
use crate::emission::parts::product::AllKinds;
use crate::emission::symbols::Symbols;
use crate::model::shape::{Family, Shape};
use crate::model::source::Source;
use crate::numeric::score::Score;
use core::{hint::black_box, mem::offset_of};

/// Some bits of some words of a section, which an update may not change.
struct Frozen {
    section: Section,
    first: usize,
    words: usize,
    bits: u32,
}

impl Frozen {
    const fn words(section: Section, first_byte: usize, words: usize) -> Self {
        Self { section, first: first_byte / 4, words, bits: u32::MAX }
    }
}

/// The labels, a monitor and a learner each start with two words of sizes.
const FROZEN: [Frozen; 7] = [
    Frozen::words(Section::Shapes, 0, size_of::<Census>() / 4),
    Frozen {
        section: Section::Shapes,
        first: 0,
        words: usize::MAX,
        bits: !Shape::MAX_HALVINGS_BITS,
    },
    Frozen::words(Section::Rules, offset_of!(Settings<i32>, lag), 1),
    Frozen::words(Section::Rules, offset_of!(Settings<i32>, structure_hash), 1),
    Frozen::words(Section::Labels, 0, 2),
    Frozen::words(Section::Monitor, 0, 2),
    Frozen::words(Section::Learner, 0, 2),
];

/// What a program provides for an emission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The numbers in an observation.
    width: usize,
    scorers: usize,
}

/// An emission that an update can hold.
pub trait Replaceable<'a, S: Score>: Recorded<'a, Slice<'a>, AllKinds, S> {
    /// What a program must provide for it.
    #[inline(always)]
    fn needs(&self) -> Needs {
        Needs { width: self.width(), scorers: self.scorers() }
    }

    /// The scorers that a program must name for it.
    #[inline(always)]
    fn scorers(&self) -> usize {
        0
    }
}

impl<'a, S: Score> Replaceable<'a, S> for Symbols<'a, S> {}
impl<'a, C: Quantiser<'a>> Replaceable<'a, C::Score> for Quantised<'a, C> {}
impl<'a, S: Score> Replaceable<'a, S> for ClassifierView<'a, i8, S> {}
impl<'a> Replaceable<'a, f32> for GaussianView<'a> {}
impl<'a> Replaceable<'a, i32> for FixedColumns<'a> {}
impl<'a> Replaceable<'a, i32> for TemperedMixtures<'a> {}

impl<'a> Replaceable<'a, f32> for StoredParts<'a> {
    #[inline(always)]
    fn scorers(&self) -> usize {
        self.parts().records().count()
    }
}

impl<'a> Replaceable<'a, f32> for TemperedParts<'a> {
    #[inline(always)]
    fn scorers(&self) -> usize {
        self.inner().scorers()
    }
}

/// Whether all but the emission and the front end have the same sizes. Those two have more or fewer ranges, by the log.
fn has_same_sizes(new: Sealed, old: Sealed) -> bool {
    // A program with no front end does not look at its length.
    let has_front_end = !old.section(Section::FrontEnd).is_empty();
    let may_differ = |word| {
        word == Header::length_word(Section::Emission)
            || has_front_end && word == Header::length_word(Section::FrontEnd)
    };
    let holds = |&Frozen { section, first, words, bits }: &Frozen| {
        let pairs = new.section(section).iter().zip(old.section(section));
        pairs
            .enumerate()
            .all(|(word, (new, old))| word.wrapping_sub(first) >= words || (new ^ old) & bits == 0)
    };
    // The loops are opaque, so that the compiler spends no flash on unrolling them.
    let mut header = (0..black_box(Header::WORDS)).zip(new.words().iter().zip(old.words()));
    header.all(|(word, (new, old))| new == old || may_differ(word))
        && black_box(&FROZEN[..]).iter().all(holds)
}

/// What each of some models needs, if they all need the same and lie within their sections.
#[inline(always)]
fn walk<'a, E: Replaceable<'a, S>, S: Score>(
    mut reader: Reader<Slice<'a>, AllKinds>,
) -> Option<Needs> {
    let mut first = None;
    for _ in 0..reader.census.models {
        let shape = Shape::of_word(reader.chains.shapes.word()?);
        reader.chains.shapes.take_words(shape.diagonals)?;
        let needs = E::read(&mut reader, shape.states)?.needs();
        if *first.get_or_insert(needs) != needs {
            return None;
        }
    }
    first
}

#[inline(never)]
fn needs<'a, E: Replaceable<'a, S>, S: Score>(image: Sealed<'a>) -> Option<Needs> {
    let purpose =
        Purpose { job: Job::Any, family: Family::Any, input: E::INPUT, floats: S::FLOATS };
    let reader = Reader::new(image, purpose)?;
    if S::FLOATS && matches!(E::INPUT, Input::Symbols | Input::Codebook) {
        // A stream may read either table of symbols alone.
        let (mut factors, mut logs) = (reader, reader);
        (factors.symbol_logs, logs.emission) = (None, None);
        walk::<E, S>(factors).and(walk::<E, S>(logs))?;
    }
    walk::<E, S>(reader)
}

/// The image that some words start with, if code for `old` and its emission `E` can run it. If `old` has a front end,
/// [`check_front_end`] must pass too.
///
/// # Errors
/// Each [`Unfit`].
pub fn check_update<'a, E: Replaceable<'a, S>, S: Score>(
    words: &'a [u32],
    old: Sealed<'a>,
) -> Result<Sealed<'a>, Unfit> {
    let new = Sealed::open(words)?;
    let suits = has_same_sizes(new, old) && needs::<E, S>(new) == needs::<E, S>(old);
    suits.then_some(new).ok_or(Unfit::Unsuitable)
}

/// The rest of that check. It is apart, so that a program with no front end links none of it.
///
/// # Errors
/// [`Unfit::Unsuitable`].
pub fn check_front_end<S: Number>(new: Sealed, old: Sealed) -> Result<(), Unfit> {
    let [new, old] = [new, old].map(|own| FrontEnd::<_, S>::read(own.source(Section::FrontEnd)));
    let suits = new.zip(old).is_some_and(|(new, old)| new.is_sound() && new.has_sizes_of(&old));
    suits.then_some(()).ok_or(Unfit::Unsuitable)
}
