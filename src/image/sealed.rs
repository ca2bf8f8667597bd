//! An image that has arrived whole: its checksum holds. That finds damage, and is no signature.

use super::layout::{Header, LAYOUT, MAGIC, Section, checksum};
use super::read::Sections;
use crate::emission::parts::product::AllKinds;
use crate::model::source::Source;
use core::ops::Range;

/// Why an image is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    /// It is no image, or its checksum is wrong.
    Damaged,
    /// It is shorter than it says.
    CutOff,
    /// It has the layout of another version.
    Stale,
    /// It cannot take the place of the image that a program was built with.
    Unsuitable,
}

/// The words of an image, up to its checksum and with that. Its tables may hold anything.
#[derive(Clone, Copy, Debug)]
pub struct Sealed<'a>(&'a [u32]);

/// Where a section lies in an image, by its header.
#[inline(never)]
fn place(words: &[u32], section: Section) -> Option<Range<usize>> {
    let lengths = words.get(Header::length_word(Section::Shapes)..=Header::length_word(section))?;
    lengths.iter().try_fold(0..Header::WORDS, |before, &len| {
        Some(before.end..before.end.checked_add(usize::try_from(len).ok()?)?)
    })
}

/// The length of an image, by its header. The checksum follows the last section.
pub fn image_len(words: &[u32]) -> Option<usize> {
    place(words, *Section::ALL.last()?)?.end.checked_add(1)
}

/// Lets `change` rewrite one section of an image, and then renews the checksum.
pub fn amend(
    image: &mut [u32],
    section: Section,
    change: impl FnOnce(&mut [u32]) -> Option<()>,
) -> Option<()> {
    let place = place(image, section)?;
    let (sum, words) = image.split_last_mut()?;
    change(words.get_mut(place)?)?;
    *sum = checksum(0, words);
    Some(())
}

impl<'a> Sealed<'a> {
    /// The image that some words start with.
    ///
    /// # Errors
    /// Any but [`Unfit::Unsuitable`].
    pub fn open(words: &'a [u32]) -> Result<Self, Unfit> {
        match words.first_chunk().ok_or(Unfit::CutOff)? {
            [MAGIC, layout] if *layout == LAYOUT.into() => {}
            [MAGIC, _] => return Err(Unfit::Stale),
            _ => return Err(Unfit::Damaged),
        }
        let words = image_len(words).and_then(|len| words.get(..len)).ok_or(Unfit::CutOff)?;
        let is_whole = words.split_last().is_some_and(|(&sum, rest)| sum == checksum(0, rest));
        is_whole.then_some(Self(words)).ok_or(Unfit::Damaged)
    }

    /// One that has been opened before, or that the exporter printed.
    pub fn trusted(words: &'a [u32]) -> Self {
        Self(words)
    }

    /// All of it.
    pub fn words(self) -> &'a [u32] {
        self.0
    }

    pub(super) fn header(self) -> Option<&'a Header> {
        Some(self.0).many(1)?.first()
    }

    /// The words of one section.
    #[inline(never)]
    pub fn section(self, section: Section) -> &'a [u32] {
        place(self.0, section).and_then(|place| self.0.get(place)).unwrap_or_default()
    }
}

impl<'a> Sections<'a> for Sealed<'a> {
    type Source = Option<&'a [u32]>;
    type Scorers = AllKinds;

    #[inline(always)]
    fn source(self, section: Section) -> Self::Source {
        Some(self.section(section))
    }

    #[inline(always)]
    fn scorers(self) -> AllKinds {
        AllKinds
    }
}
