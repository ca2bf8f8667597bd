//! An image's streams. Exported C, exported Rust and the command all run these.

use super::check::{Image, Slice};
use super::layout::{Census, Job, Purpose, Section, Settings};
use super::read::{Reader, Recorded, Sections};
use crate::emission::front_end::{Due, FrontEnd, Number};
use crate::emission::model::Model;
use crate::emission::parts::product::AllKinds;
use crate::error::Error;
use crate::inference::sum_product::Arithmetic;
use crate::kernel::work::Work;
use crate::model::shape::Family;
use crate::model::source::Source;
use crate::numeric::math::argmax;
use crate::numeric::score::Score;
use crate::stream::bank::{Bank, BankView, Judge};
use crate::stream::decoder::{Decision, Decoder};
use crate::stream::filter::Filter;
use crate::stream::labels::Labels;
use crate::stream::monitor::{Alarm, Monitor};
use crate::stream::pick::Pick;
use crate::stream::room::Room;
use crate::stream::spotter::{ClassRules, Event, Models, Rules, Spotter};
use core::marker::PhantomData;

/// An image, with code for its emission `E`, for a family of chains, and for `N` states unless that is 0.
///
/// Each stream lies in the caller's words, with the [`Room`] of that family. Filters and decoders follow the
/// first model. See `stream` for the sizes of the words and of the work.
#[derive(Clone, Copy, Debug)]
pub struct Program<T, E, S = f32, const N: usize = 0> {
    sections: T,
    family: Family,
    emission: PhantomData<fn(S) -> E>,
}

impl<'a, S: Score> Image<'a, S> {
    /// The image's streams, in code for any chain.
    ///
    /// # Errors
    /// [`Error::Size`] unless `E` is its models' kind of emission.
    pub fn program<E: Recorded<'a, Slice<'a>, AllKinds, S>>(
        &self,
    ) -> Result<Program<&Self, E, S>, Error> {
        self.holds::<E>().then_some(Program::trusted(self, Family::Any)).ok_or(Error::Size)
    }
}

/// The rules of a spotter. Without those of its classes there are none.
#[inline(always)]
pub(super) fn rules<'a, S: Score>(
    sections: impl Sections<'a>,
    census: Census,
) -> Option<Rules<'a, S>> {
    let mut source = sections.source(Section::Rules);
    let Settings { price, wait, .. } = source.one()?;
    let words = size_of::<ClassRules<S>>() / 4 * (census.models as usize).checked_sub(1)?;
    Some(Rules { price, wait, classes: source.take(words)? })
}

impl<T, E, S, const N: usize> Program<T, E, S, N> {
    /// For exported source, which has the [`family`](Image::family), the emission and the states of the image
    /// that it printed. Any others give wrong answers.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn trusted(sections: T, family: Family) -> Self {
        Self { sections, family, emission: PhantomData }
    }

    /// What its streams have room for.
    #[inline(always)]
    pub const fn room(&self) -> Room {
        Room::of(self.family)
    }
}

/// What comes before and after a step, in a model that is not plain.
impl<'a, T: Sections<'a>, E, S: Number, const N: usize> Program<T, E, S, N> {
    /// See [`FrontEnd::push`].
    #[inline(always)]
    pub fn push_front_end<const COLUMNS: usize, const SIGNALS: usize>(
        self,
        words: &mut [u32],
        reading: &[S],
        features: &mut [S],
    ) -> Result<Due, Error> {
        let front_end =
            FrontEnd::read(self.sections.source(Section::FrontEnd)).ok_or(Error::Image)?;
        front_end.push::<COLUMNS, SIGNALS>(words, reading, features).ok_or(Error::Size)
    }

    /// See [`FrontEnd::skip`].
    #[inline(always)]
    pub fn skip_front_end(self, words: &mut [u32], readings: u32) -> u32 {
        let front_end = FrontEnd::<_, S>::read(self.sections.source(Section::FrontEnd));
        front_end.and_then(|own| own.skip(words, readings)).unwrap_or(0)
    }

    #[inline(always)]
    fn labels(&self) -> Option<Labels<'a, S>> {
        Labels::read(&mut self.sections.source(Section::Labels))
    }

    /// Gives a monitor a reading, once its filter has come to a `belief`.
    #[inline(always)]
    pub fn push_monitor(
        self,
        words: &mut [u32],
        reading: &[S],
        belief: &[S],
    ) -> Result<Alarm, Error> {
        let monitor =
            Monitor::read(&mut self.sections.source(Section::Monitor)).ok_or(Error::Image)?;
        monitor.push(words, reading, argmax(belief.iter().map(|own| own.bits()))).ok_or(Error::Size)
    }

    /// See [`Labels::belief`].
    #[inline(always)]
    pub fn sum_belief(self, of_states: &[S], belief: &mut [S]) {
        self.labels().inspect(|labels| labels.belief(of_states, belief));
    }

    /// The label of a state.
    #[inline(always)]
    pub fn label(&self, state: u8) -> u8 {
        self.labels().map_or(state, |labels| labels.of(state))
    }

    /// What gives each decision to `give`, with a label for its state.
    #[inline(always)]
    pub fn labelling(self, mut give: impl FnMut(Decision)) -> impl FnMut(Decision) {
        move |decision| give(Decision { state: self.label(decision.state), ..decision })
    }
}

impl<'a, T: Sections<'a>, E: Recorded<'a, T::Source, T::Scorers, S>, S: Arithmetic, const N: usize>
    Program<T, E, S, N>
{
    #[inline(always)]
    fn reader(self, job: Job) -> Result<Reader<T::Source, T::Scorers>, Error> {
        Reader::new(
            self.sections,
            Purpose { job, family: self.family, input: E::INPUT, floats: S::FLOATS },
        )
        .ok_or(Error::Image)
    }

    /// The first model, with the tables that a job needs.
    #[inline(always)]
    pub fn model(self, job: Job) -> Result<Model<'a, E, S>, Error> {
        self.reader(job)?.model::<N, S, E>(self.family).ok_or(Error::Image)
    }

    /// How many models and states there are.
    #[inline(always)]
    pub fn census(self) -> Result<Census, Error> {
        let census: Census = self.sections.source(Section::Shapes).one().ok_or(Error::Image)?;
        Ok(if N == 0 {
            census
        } else {
            Census {
                models: census.models,
                states: census.models * N as u32,
                most_states: N as u32,
            }
        })
    }

    /// What the streams need besides the models.
    #[inline(always)]
    pub fn settings(self) -> Result<Settings<S>, Error> {
        self.sections.source(Section::Rules).one().ok_or(Error::Image)
    }

    /// Gives a filter one observation, and writes its belief.
    #[inline(always)]
    pub fn push_filter(
        self,
        words: &mut [u32],
        input: E::Input<'_>,
        work: &mut [u32],
        belief: &mut [S],
    ) -> Result<(), Error> {
        let model = self.model(Job::Filter)?;
        let mut filter = Filter::over(words, model.states(), self.room())?;
        filter.push(&model, input, Work::<N>::new(work))?;
        filter.view().latest_belief(belief);
        Ok(())
    }

    /// Gives a filter so many gaps, and writes its belief unless there are none.
    #[inline(always)]
    pub fn skip_filter(
        self,
        words: &mut [u32],
        steps: u32,
        work: &mut [u32],
        belief: &mut [S],
    ) -> Result<(), Error> {
        let chain = self.reader(Job::Skip)?.chain::<0, S>(self.family).ok_or(Error::Image)?;
        let mut filter = Filter::over(words, chain.states(), self.room())?;
        filter.skip(&chain, steps, Work::new(work))?;
        if steps > 0 {
            filter.view().latest_belief(belief);
        }
        Ok(())
    }

    /// Gives a decoder one observation.
    #[inline(always)]
    pub fn push_decoder(
        self,
        words: &mut [u32],
        input: E::Input<'_>,
        work: &mut [u32],
        give: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let model = self.model(Job::Decoder)?;
        let lag = self.settings()?.lag as usize;
        Decoder::over(words, model.states(), lag, self.room())?.push(
            &model,
            input,
            Work::<N>::new(work),
            give,
        )
    }

    /// Gives out a decoder's undecided states.
    #[inline(always)]
    pub fn flush_decoder(
        self,
        words: &mut [u32],
        work: &mut [u32],
        give: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let chain = self.reader(Job::Decoder)?.chain::<0, S>(self.family).ok_or(Error::Image)?;
        Decoder::over(words, chain.states(), self.settings()?.lag as usize, self.room())?.flush(
            &chain,
            Work::new(work),
            give,
        )
    }

    /// Gives a bank one observation.
    #[inline(always)]
    pub fn push_bank(
        self,
        words: &mut [u32],
        filler: Option<&mut [u32]>,
        input: E::Input<'_>,
        work: &mut [u32],
    ) -> Result<(), Error> {
        let admitted = self.model(Job::Bank)?.emission.admit_for_all(input)?;
        if !E::HAS_FACTORS || self.family != Family::LeftToRight {
            return self.push_members(Bank::over(words, filler, self.room())?, 0, admitted, work);
        }
        let mut reader = self.reader(Job::Bank)?;
        let mut done = 0;
        let mut bank = Bank::over(words, None, self.room())?;
        while filler.is_none() {
            let model = reader.model::<N, S, E>(self.family).ok_or(Error::Image)?;
            if bank.push_in_products(&model, admitted, Work::<N>::new(work)).is_none() {
                break;
            }
            done += 1;
            if done == reader.census.models {
                return Ok(());
            }
        }
        Self::push_later_members(self.sections, words, filler, done, admitted, work)
    }

    /// The rest of a left-to-right bank's push. It is apart, so that the head starts have the registers to themselves.
    // On AVR a call with over 18 bytes of arguments is miscompiled. See packaging/avr-arguments.awk.
    #[cfg_attr(target_pointer_width = "16", inline(always))]
    #[cfg_attr(not(target_pointer_width = "16"), inline(never))]
    fn push_later_members(
        sections: T,
        words: &mut [u32],
        filler: Option<&mut [u32]>,
        done: u32,
        admitted: E::Admitted<'_>,
        work: &mut [u32],
    ) -> Result<(), Error> {
        let program = Self::trusted(sections, Family::LeftToRight);
        program.push_members(Bank::over(words, filler, program.room())?, done, admitted, work)
    }

    /// Gives the observation to each model but the first few, which are `done`.
    #[inline(always)]
    fn push_members(
        self,
        mut bank: Bank<S>,
        done: u32,
        admitted: E::Admitted<'_>,
        work: &mut [u32],
    ) -> Result<(), Error> {
        let mut reader = self.reader(Job::Bank)?;
        for index in 0..reader.census.models {
            let model = reader.model::<N, S, E>(self.family).ok_or(Error::Image)?;
            match index < done {
                true => bank.pass_over(model.states())?,
                false => bank.push(&model, admitted, Work::<N>::new(work))?,
            }
        }
        bank.finish();
        Ok(())
    }

    /// The model of a bank that best explains its observations.
    #[inline(always)]
    pub fn pick(self, words: &[u32], filler: Option<&[u32]>) -> Result<Pick, Error> {
        let mut reader = self.reader(Job::Pick)?;
        let thresholds = self.settings()?.thresholds;
        let chains =
            (0..reader.census.models).map_while(move |_| reader.chain::<0, S>(self.family));
        BankView::over(words, self.room())?
            .pick(chains, filler.map(|filler| Judge { filler, thresholds }))
    }

    /// Gives a spotter one observation.
    #[inline(always)]
    pub fn push_spotter(
        self,
        words: &mut [u32],
        input: E::Input<'_>,
        work: &mut [u32],
    ) -> Result<Option<Event>, Error> {
        let mut reader = self.reader(Job::Spotter)?;
        let are_linear = self.family == Family::LeftToRight;
        let rules = rules(self.sections, reader.census).ok_or(Error::Image)?;
        let (mut last, family) = (reader, self.family);
        (0..rules.classes.len())
            .try_for_each(|_| last.model::<N, S, E>(family).map(drop))
            .ok_or(Error::Image)?;
        let background = last
            .model::<N, S, E>(if are_linear { Family::Dense } else { family })
            .ok_or(Error::Image)?;
        let classes = core::iter::from_fn(
            #[inline(always)]
            move || reader.model::<N, S, E>(family),
        );
        let models = Models { classes, background, are_linear };
        Spotter::over(words, background.states(), rules.classes.len())?.push(
            models,
            rules,
            input,
            Work::<N>::new(work),
        )
    }
}
