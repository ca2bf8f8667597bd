//! Makes sure of an image. Holding an [`Image`] proves that its models are safe in the forms that they claim.

use super::layout::{Census, Input, Job, Purpose, Section, Settings};
use super::read::{Reader, Recorded, Sections};
use super::sealed::Sealed;
use super::sound;
use crate::emission::classifier::ClassifierView;
use crate::emission::codebook::{CodebookView, Quantised, Quantiser};
use crate::emission::evidence::Emission;
use crate::emission::fixed::mixtures::FixedMixtures;
use crate::emission::fixed::{codebook::FixedCodebook, columns::FixedColumns};
use crate::emission::front_end::{FrontEnd, Number};
use crate::emission::model::Model;
use crate::emission::parts::kind::{Kind, Record, Sampled};
use crate::emission::parts::product::{AllKinds, Parts, ProductWord, Readings, Stored};
use crate::emission::parts::registry::{self, Mixture};
use crate::emission::parts::train::PartMut;
use crate::emission::symbols::Symbols;
use crate::emission::tempered::Tempered;
use crate::error::Error;
use crate::model::chain::Chain;
use crate::model::check::MAX_FEATURES;
use crate::model::shape::Family;
use crate::model::source::Source;
use crate::numeric::random::Random;
use crate::numeric::score::Score;
use crate::numeric::words::cast;
use crate::stream::decoder::MAX_LAG;
use crate::stream::labels::Labels;
use crate::stream::learner::Learner;
use crate::stream::monitor::Monitor;
use crate::stream::spotter::{ClassRules, Rules};
use core::marker::PhantomData;

/// The source of each of a checked image's sections.
pub type Slice<'a> = Option<&'a [u32]>;

/// The parts of one of a checked image's models.
pub type StoredParts<'a> = Readings<Stored<Slice<'a>, AllKinds>>;

/// The parts of one of a checked image's models, with tempered scores.
pub type TemperedParts<'a> = Tempered<'a, StoredParts<'a>>;

/// The mixtures of one of a checked image's models in fixed point, with tempered scores.
pub type TemperedMixtures<'a> = Tempered<'a, FixedMixtures<'a>, i32>;

/// An image that has passed its check, in f32 or in fixed point.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a, S = f32> {
    input: Input,
    census: Census,
    sections: [&'a [u32]; Section::ALL.len()],
    are_moderate: bool,
    score: PhantomData<S>,
}

impl<'a, S: Score> Sections<'a> for &Image<'a, S> {
    type Source = Slice<'a>;
    type Scorers = AllKinds;

    #[inline(always)]
    fn source(self, section: Section) -> Slice<'a> {
        Some(self.section(section))
    }

    #[inline(always)]
    fn scorers(self) -> AllKinds {
        AllKinds
    }
}

impl<'a, S: Score> Image<'a, S> {
    /// Checks the checksum, the sizes, the range of the tables' numbers, and that the thresholds prune no
    /// source that can win. Only the checksum shows that the other derived tables agree, as the logs and the costs.
    ///
    /// # Errors
    /// [`Error::Image`].
    pub fn check(words: &'a [u32]) -> Result<Self, Error> {
        let mut image = Self::split(words).ok_or(Error::Image)?;
        image.are_moderate = match image.input {
            Input::Symbols => image.check_models(|own: &Symbols<S>, first| {
                sound::symbols(own) && own.symbols() == first.symbols()
            }),
            Input::Codebook if S::FLOATS => image.recast().check_quantised::<CodebookView>(),
            Input::Codebook => image.recast().check_quantised::<FixedCodebook>(),
            Input::Classifier => image.check_models(|own: &ClassifierView<i8, S>, first| {
                own.is_sound() && own.outputs() == first.outputs() && own.states() == first.states()
            }),
            Input::Readings if S::FLOATS => {
                image.recast().check_parts(|own: &StoredParts| Some(*own))
            }
            Input::Tempered if S::FLOATS => image
                .recast()
                .check_parts(|own: &TemperedParts| own.is_sound().then_some(own.inner)),
            Input::Tempered => {
                image.recast::<i32>().check_models(|own: &TemperedMixtures, first| {
                    own.is_sound()
                        && own.inner.is_sound()
                        && own.inner.features() == first.inner.features()
                })
            }
            Input::Readings => image.recast::<i32>().check_models(|own: &FixedColumns, first| {
                own.is_sound() && own.features() == first.features() && own.features() > 0
            }),
        }
        .ok_or(Error::Image)?;
        let is_held = |section, is_used: bool| is_used || image.section(section).is_empty();
        let has_parts = S::FLOATS && image.input.is_readings();
        if !(is_held(Section::Codebook, image.input == Input::Codebook)
            && is_held(Section::Parameters, has_parts))
        {
            return Err(Error::Image);
        }
        let has_sound_readers = match S::FLOATS {
            true => image.recast::<f32>().has_sound_readers(),
            false => image.recast::<i32>().has_sound_readers(),
        };
        let is_sound = has_sound_readers && image.has_sound_labels() && image.has_sound_learner();
        image.check_rules().filter(|()| is_sound).map(|()| image).ok_or(Error::Image)
    }

    fn split(words: &'a [u32]) -> Option<Self> {
        let sealed = Sealed::open(words).ok().filter(|own| own.words().len() == words.len())?;
        let header = sealed.header()?;
        (header.is_fixed == (!S::FLOATS).into()).then_some(Self {
            input: *Input::ALL.get(usize::try_from(header.input).ok()?)?,
            census: sealed.source(Section::Shapes).one()?,
            sections: Section::ALL.map(|section| sealed.section(section)),
            are_moderate: false,
            score: PhantomData,
        })
    }

    /// This image as an `Image<T>`, where `T` is known to be `S`.
    fn recast<T>(self) -> Image<'a, T> {
        let Self { input, census, sections, are_moderate, .. } = self;
        Image { input, census, sections, are_moderate, score: PhantomData }
    }

    fn reader(&self) -> Option<Reader<Slice<'a>, AllKinds>> {
        Reader::new(self, self.purpose(Job::Any, Family::Any))
    }

    /// Checks that the sections hold just their models. `is_sound` is shown each emission, and the first.
    /// Returns whether all are moderate.
    fn check_models<E: Recorded<'a, Slice<'a>, AllKinds, S>>(
        &self,
        mut is_sound: impl FnMut(&E, &E) -> bool,
    ) -> Option<bool> {
        let mut reader = self.reader()?;
        let mut census = Census::default();
        let mut first = None;
        let mut are_moderate = true;
        for _ in 0..self.census.models {
            let word = reader.chains.shapes.peek()?;
            let Model { chain, emission } = reader.model::<0, S, E>(Family::Any)?;
            if chain.shape.word() != word
                || !sound::chain(&chain)
                || !is_sound(&emission, first.get_or_insert(emission))
            {
                return None;
            }
            census = census.and(chain.states());
            are_moderate = are_moderate && emission.is_moderate();
        }
        let chains = reader.chains;
        let mut rests = [
            chains.shapes,
            chains.probabilities,
            chains.transposed,
            chains.end,
            chains.logs,
            chains.thresholds,
            chains.costs,
        ]
        .into_iter()
        .chain([reader.emission, reader.symbol_logs]);
        let has_symbols = matches!(self.input, Input::Symbols | Input::Codebook);
        // A stream may read either table of symbols alone, so their headers must agree too.
        let is_consistent = !has_symbols || !S::FLOATS || self.have_same_headers();
        (first.is_some()
            && census == self.census
            && is_consistent
            && rests.all(|rest| rest.is_none_or(<[u32]>::is_empty)))
        .then_some(are_moderate)
    }

    fn have_same_headers(&self) -> bool {
        let mut factors = self.source(Section::Emission);
        let mut logs = self.source(Section::SymbolLogs);
        self.chains().all(|chain| {
            let read = |source: &mut Slice<'a>| {
                Symbols::<S>::read(source, &mut None, chain.states()).map(|own| own.header())
            };
            read(&mut factors) == read(&mut logs)
        })
    }

    /// The lag is in range, and a spotter has rules for each model but the last, which all have one size.
    fn check_rules(&self) -> Option<()> {
        let mut source = self.source(Section::Rules);
        let Settings::<S> { lag, thresholds, price, alarm, .. } = source.one()?;
        let Census { models, states, most_states } = self.census;
        let are_sound = |&ClassRules::<S> { share, switch, .. }| {
            share > S::ZERO && share <= S::whole(1) && switch >= S::ZERO && switch.is_valid()
        };
        let spots = size_of_val(source?) == size_of::<ClassRules<S>>() * (models as usize - 1)
            && cast(source?).iter().all(are_sound)
            && models.checked_mul(most_states) == Some(states);
        let are_numbers = [thresholds.lead, thresholds.score, price].into_iter().all(S::is_valid)
            && [alarm.threshold, alarm.ceiling, alarm.gap]
                .into_iter()
                .all(|own| own.is_valid() && own.is_possible());
        ((1..=MAX_LAG as u32).contains(&lag)
            && are_numbers
            && thresholds.classes <= models
            && (spots || source?.is_empty()))
        .then_some(())
    }

    fn has_sound_labels(&self) -> bool {
        let mut source = self.source(Section::Labels);
        let is_sound = |own: Labels<S>| own.is_sound(self.census.states as usize);
        (source == Some(&[]) || Labels::read(&mut source).is_some_and(is_sound))
            && source == Some(&[])
    }

    fn has_sound_learner(&self) -> bool {
        let mut source = self.source(Section::Learner);
        (source == Some(&[]) || S::FLOATS && Learner::read(&mut source).is_some())
            && source == Some(&[])
    }

    /// The labels of the image's states, unless each state is its own label.
    pub fn labels(&self) -> Option<Labels<'a, S>> {
        Labels::read(&mut self.source(Section::Labels))
    }

    /// What its models observe.
    pub fn input(&self) -> Input {
        self.input
    }

    /// How many models and states it has.
    pub fn census(&self) -> Census {
        self.census
    }

    /// The words of one section.
    #[inline(always)]
    pub fn section(&self, section: Section) -> &'a [u32] {
        self.sections.get(section as usize).copied().unwrap_or_default()
    }

    /// What its streams need besides its models.
    pub fn settings(&self) -> Settings<S> {
        self.source(Section::Rules).one().unwrap_or_default()
    }

    /// The rules of the image's spotter, if it has one.
    pub fn rules(&self) -> Option<Rules<'a, S>> {
        super::program::rules(self, self.census).filter(|rules| !rules.classes.is_empty())
    }

    /// Each model's chain.
    pub fn chains(&self) -> impl Iterator<Item = Chain<'a, S>> + Clone + use<'a, S> {
        let mut reader = self.reader();
        (0..self.census.models).map_while(move |_| reader.as_mut()?.chain::<0, S>(Family::Any))
    }

    /// Each model.
    ///
    /// # Errors
    /// [`Error::Size`] unless `E` is their kind of emission.
    pub fn models<E: Recorded<'a, Slice<'a>, AllKinds, S>>(
        &self,
    ) -> Result<impl Iterator<Item = Model<'a, E, S>> + Clone + use<'a, E, S>, Error> {
        let mut reader = self.reader().filter(|_| self.holds::<E>()).ok_or(Error::Size)?;
        Ok((0..self.census.models).map_while(move |_| reader.model::<0, S, E>(Family::Any)))
    }

    /// Whether `E` is its models' kind of emission.
    pub(super) fn holds<E: Recorded<'a, Slice<'a>, AllKinds, S>>(&self) -> bool {
        E::INPUT == self.input && (!E::IS_PLAIN || self.has_plain_gaussians())
    }

    /// Whether each model has one part, which is a [`Mixture`] of one component.
    pub fn has_plain_gaussians(&self) -> bool {
        let is_plain =
            |record: Record| record.kind == Mixture::KIND.number() && record.sizes.size == 1;
        let are_plain =
            |model: Model<StoredParts>| model.emission.parts.records().map(is_plain).eq([true]);
        S::FLOATS && self.recast::<f32>().models().is_ok_and(|mut models| models.all(are_plain))
    }

    /// The narrowest family whose code can do a job for all its models: [`Family::Mixing`],
    /// [`Family::LeftToRight`], [`Family::DenseWide`] or [`Family::Any`]. For a spotter, left to right means that the classes are
    /// linear and the background is dense and mixes.
    pub fn family(&self, job: Job) -> Family {
        let are_in =
            |family| self.are_moderate && self.chains().all(|chain| chain.shape.is_in(family));
        if job == Job::Spotter {
            let suits = |(index, chain): (u32, Chain<S>)| {
                if index == self.census.models {
                    chain.shape.is_in(Family::Dense)
                } else {
                    chain.is_linear()
                }
            };
            return if (1..).zip(self.chains()).all(suits) {
                Family::LeftToRight
            } else {
                Family::Any
            };
        }
        [Family::Mixing, Family::LeftToRight, Family::DenseWide]
            .into_iter()
            .find(|&family| are_in(family))
            .unwrap_or(Family::Any)
    }

    /// What decides which of its sections a job reads, in code for a family.
    pub fn purpose(&self, job: Job, family: Family) -> Purpose {
        Purpose { job, family, input: self.input, floats: S::FLOATS }
    }
}

impl<'a, S: Score> Image<'a, S> {
    fn check_quantised<C: Quantiser<'a, Score = S>>(&self) -> Option<bool> {
        let mut source = self.source(Section::Codebook);
        C::read(&mut source).filter(|codebook| codebook.is_sound() && source == Some(&[]))?;
        self.check_models(|own: &Quantised<C>, _| {
            sound::symbols(&own.symbols) && own.symbols.symbols() == own.codebook.symbols()
        })
    }
}

impl<'a, S: Number> Image<'a, S> {
    /// What turns its readings into features, unless they are the same.
    pub fn front_end(&self) -> Option<FrontEnd<'a, Slice<'a>, S>> {
        FrontEnd::read(self.source(Section::FrontEnd))
    }

    /// What watches its readings, if anything does.
    pub fn monitor(&self) -> Option<Monitor<'a, S>> {
        Monitor::read(&mut self.source(Section::Monitor))
    }

    /// Whether any front end and any monitor suit its emission. Each record of readings has the number of its features in its first word.
    fn has_sound_readers(&self) -> bool {
        let mut source = self.source(Section::Emission);
        if self.input == Input::Tempered {
            Tempered::<(), S>::read(&mut source, 0);
        }
        let header = source.word();
        let features = header
            .map(|own| if S::FLOATS { ProductWord::of_word(own).features.into() } else { own });
        let feeds =
            |own: FrontEnd<_, S>| own.is_sound() && Some(own.outline().features) == features;
        let mut rest = self.source(Section::Monitor);
        let is_raw = self.section(Section::FrontEnd).is_empty();
        let watches = |own: Monitor<S>| {
            let columns = own.columns.len();
            is_raw
                && Some(columns as u32) == features
                && own.usual.len() == columns * self.census.states as usize
        };
        let is_unwatched = rest == Some(&[]);
        (is_raw && is_unwatched || self.input.is_readings())
            && (is_raw || self.front_end().is_some_and(feeds))
            && (is_unwatched || Monitor::read(&mut rest).is_some_and(watches) && rest == Some(&[]))
    }
}

impl<'a> Image<'a> {
    /// All the models have the same kinds of part over the same ranges, so one admits a reading for all. `parts`
    /// finds those of an emission, if the rest of it is sound.
    fn check_parts<E: Recorded<'a, Slice<'a>, AllKinds, f32>>(
        &self,
        parts: fn(&E) -> Option<StoredParts<'a>>,
    ) -> Option<bool> {
        let mut parameters = cast(self.section(Section::Parameters));
        let outline = |record: Record<'a>| (record.kind, record.ranges);
        let are_moderate = self.check_models(|own: &E, first| {
            let Some((own, first)) = parts(own).zip(parts(first)) else { return false };
            let (records, features) = (|| own.parts.records(), own.parts.features());
            records().all(|record| sound::part(&record, &mut parameters).is_some())
                && records().map(outline).eq(first.parts.records().map(outline))
                && records().map(|record| record.ranges.len()).sum::<usize>() == features
                && (1..=MAX_FEATURES).contains(&features)
        });
        are_moderate.filter(|_| parameters.is_empty())
    }

    /// Draws a reading from one state of one model.
    ///
    /// # Errors
    /// [`Error::State`], or [`Error::Size`] unless it has parts, such a model and so many features.
    pub fn sample(
        &self,
        model: usize,
        state: u8,
        random: &mut Random,
        mut reading: &mut [f32],
    ) -> Result<(), Error> {
        let mut rest = cast(self.section(Section::Parameters));
        for (index, Model { emission, .. }) in self.models::<StoredParts>()?.enumerate() {
            for record in emission.parts.records() {
                let kind = registry::entry(record.kind).ok_or(Error::Size)?.kind;
                let parameters = PartMut::lengths(kind, record.sizes)
                    .and_then(|own| rest.split_off(..own.parameters));
                if index == model {
                    let features =
                        reading.split_off_mut(..record.ranges.len()).ok_or(Error::Size)?;
                    Sampled { record, parameters: parameters.ok_or(Error::Size)? }
                        .sample(kind, state, random, features)?;
                }
            }
            if index == model && reading.is_empty() {
                return Ok(());
            }
        }
        Err(Error::Size)
    }
}
