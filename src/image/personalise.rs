//! Makes an image with the means that a [`Learner`] has found.

use super::layout::{Input, Section};
use super::read::Sections;
use super::sealed::{Sealed, amend};
use crate::emission::parts::full::Full;
use crate::emission::parts::gaussian::Diagonal;
use crate::emission::parts::kind::{Record, Sizes};
use crate::emission::parts::mixture::Covariance;
use crate::emission::tempered::Tempered;
use crate::error::Error;
use crate::model::source::Source;
use crate::numeric::rows::{copy, row_mut};
use crate::numeric::words::cast_mut;
use crate::stream::learner::{Learner, Learnt};

/// The mixture that is a model's only part.
struct Part {
    /// Where its table starts in its section.
    table: usize,
    sizes: Sizes,
    is_full: bool,
}

/// Which of its means.
#[derive(Clone, Copy)]
struct Mean {
    state: usize,
    component: usize,
    feature: usize,
}

impl Part {
    fn of(image: Sealed, states: usize) -> Option<Self> {
        let mut source = image.source(Section::Emission);
        let len = source?.len();
        if image.header()?.input == Input::Tempered as u32 {
            Tempered::<(), f32>::read(&mut source, 0)?;
        }
        // The `ProductWord` says only that there is one part.
        source.word()?;
        let start = len - source?.len();
        let record = Record::read(&mut source, states)?;
        let table = start + record.words_before_table();
        Some(Self { table, sizes: record.sizes, is_full: record.kind == Full::NUMBER })
    }

    /// One of its means, in the tables of its components.
    fn mean<'t, C: Covariance>(
        &self,
        tables: &'t mut [f32],
        Mean { state, component, feature }: Mean,
    ) -> Option<&'t mut f32> {
        let (states, features) = (self.sizes.states(), self.sizes.features());
        let table = row_mut(tables, component, C::table_len(states, features))?;
        table.get_mut(C::mean_place(self.sizes, state, feature))
    }
}

/// Adds each state's shift to its means. `mean` finds one in a section's words.
fn shift_means(
    section: &mut [f32],
    part: &Part,
    learner: &Learner,
    learnt: Learnt,
    mean: impl Fn(&mut [f32], Mean) -> Option<&mut f32>,
) -> Option<()> {
    for state in 0..part.sizes.states() {
        for (feature, shift) in learner.shift(learnt, state)?.iter().enumerate() {
            for component in 0..part.sizes.size() {
                *mean(section, Mean { state, component, feature })? += shift;
            }
        }
    }
    Some(())
}

fn shift_all(old: Sealed, learner: &Learner, learnt: Learnt, new: &mut [u32]) -> Option<()> {
    let part = Part::of(old, learner.of_states.len()).filter(|own| own.sizes.are_valid())?;
    let states = part.sizes.states();
    let size = part.sizes.size();
    let features = part.sizes.features();
    amend(new, Section::Emission, |words| {
        let tables = cast_mut(words.get_mut(part.table..)?);
        shift_means(tables, &part, learner, learnt, |tables, place| match part.is_full {
            true => part.mean::<Full>(tables, place),
            false => part.mean::<Diagonal>(tables, place),
        })
    })?;
    amend(new, Section::Parameters, |words| {
        let means = cast_mut(words.get_mut(states * size..)?);
        shift_means(means, &part, learner, learnt, |means, Mean { state, component, feature }| {
            row_mut(means, state * size + component, features)?.get_mut(feature)
        })
    })?;
    amend(new, Section::Learner, |words| {
        let centres: &mut [f32] =
            cast_mut(words.get_mut(words.len().checked_sub(learnt.shifts.len())?..)?);
        centres.iter_mut().zip(learnt.shifts).for_each(|(centre, shift)| *centre += shift);
        Some(())
    })
}

/// Writes the image that `old` becomes, by the words of its learner's stream.
///
/// # Errors
/// [`Error::Image`] if it has no learner, [`Error::Counts`] if the words are corrupt, or [`Error::Buffer`].
pub fn personalise(old: Sealed, words: &[u32], new: &mut [u32]) -> Result<(), Error> {
    let learner = Learner::read(&mut old.source(Section::Learner)).ok_or(Error::Image)?;
    let learnt = learner.learnt(words).ok_or(Error::Buffer)?;
    if !learnt.shifts.iter().all(|shift| shift.is_finite()) {
        return Err(Error::Counts);
    }
    let new = new.get_mut(..old.words().len()).ok_or(Error::Buffer)?;
    copy(old.words(), new);
    shift_all(old, &learner, learnt, new).ok_or(Error::Image)
}
