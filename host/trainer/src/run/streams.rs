//! The core's streams. Each holds its words, as an exported one does.

use super::number::{Number, Reads, to_whole};
use crate::model::Spotting;
use std::{iter::Copied, slice};
use uhmm::raw::{
    self, AlarmRules, ClassRules, Decoder, Filter, FilterView, Model, Room, Rules, Spotter, Work,
    sizes,
};
use uhmm::{Decision, Error, Event};

/// Room for any chain. A stream's answers do not depend on its room.
pub const ROOM: Room = Room::Wide;
pub const WIDE: usize = ROOM.wide();

/// A filter.
pub trait Follow {
    /// Takes in a row, which may start a sequence.
    fn push(&mut self, row: &[f32], starts: bool) -> Result<(), Error>;
    /// Forgets all the rows so far.
    fn reset(&mut self);
    /// Takes in so many gaps.
    fn skip(&mut self, steps: u32) -> Result<(), Error>;
    /// Writes each state's probability.
    fn belief(&mut self, belief: &mut [f32]) -> Result<(), Error>;
    /// Minus the log-probability of the latest row, given those before it.
    fn surprise(&self) -> f32;
}

/// A decoder. Each call adds the states that it decides to `decided`.
pub trait Decode {
    fn push(&mut self, row: &[f32], decided: &mut Vec<Decision>) -> Result<(), Error>;
    /// Ends a sequence.
    fn finish(&mut self, decided: &mut Vec<Decision>) -> Result<(), Error>;
}

/// A spotter.
pub trait Spot {
    fn push(&mut self, row: &[f32]) -> Result<Option<Event>, Error>;
    /// Ends a sequence, and returns the event that was still pending.
    fn finish(&mut self) -> Option<Event>;
}

/// A stream's own words, those for the work of a push, and the latest row in whole `units`.
struct Memory<'a> {
    words: Vec<u32>,
    work: Vec<u32>,
    whole: Vec<i32>,
    units: &'a [f64],
}

impl<'a> Memory<'a> {
    fn new(words: usize, work: usize, units: &'a [f64]) -> Self {
        Self { words: vec![0; words], work: vec![0; work], whole: Vec::new(), units }
    }

    fn take_in(&mut self, row: &[f32]) -> &mut Self {
        to_whole(row, self.units, &mut self.whole);
        self
    }
}

pub struct Following<'a, E, S> {
    model: &'a Model<'a, E, S>,
    memory: Memory<'a>,
    belief: Vec<S>,
    alarm: AlarmRules<S>,
}

impl<'a, E: Reads<S>, S: Number> Following<'a, E, S> {
    pub fn new(model: &'a Model<'a, E, S>, units: &'a [f64], alarm: AlarmRules<S>) -> Self {
        let states = model.states();
        let memory = Memory::new(
            sizes::filter_state_words(states, WIDE),
            sizes::sum_step_words(states, WIDE),
            units,
        );
        Self { model, memory, belief: vec![S::ZERO; states], alarm }
    }

    fn view(&self) -> FilterView<'_, S> {
        FilterView::over(&self.memory.words, self.model.states(), ROOM).expect("it has the words")
    }
}

impl<E: Reads<S>, S: Number> Follow for Following<'_, E, S> {
    fn push(&mut self, row: &[f32], starts: bool) -> Result<(), Error> {
        let Memory { words, work, whole, .. } = self.memory.take_in(row);
        if starts {
            words.fill(0);
        }
        let mut filter = Filter::over(words, self.model.states(), ROOM)?;
        filter.push(self.model, E::input(row, whole), Work::<0>::new(work))
    }

    fn reset(&mut self) {
        self.memory.words.fill(0);
    }

    fn skip(&mut self, steps: u32) -> Result<(), Error> {
        let (chain, states) = (self.model.chain(), self.model.states());
        let work = &mut vec![0_u32; sizes::skip_words(states)];
        Filter::over(&mut self.memory.words, states, ROOM)?.skip(&chain, steps, Work::new(work))
    }

    fn belief(&mut self, belief: &mut [f32]) -> Result<(), Error> {
        let filter = FilterView::over(&self.memory.words, self.model.states(), ROOM)?;
        filter.belief(&self.model.chain(), &mut self.belief)?;
        belief.iter_mut().zip(&self.belief).for_each(|(share, own)| *share = own.value());
        Ok(())
    }

    fn surprise(&self) -> f32 {
        S::nats(self.view().surprise(&self.alarm))
    }
}

pub struct Decoding<'a, E, S> {
    model: &'a Model<'a, E, S>,
    lag: usize,
    memory: Memory<'a>,
}

impl<'a, E: Reads<S>, S: Number> Decoding<'a, E, S> {
    pub fn new(model: &'a Model<'a, E, S>, lag: usize, units: &'a [f64]) -> Self {
        let states = model.states();
        let words = sizes::decoder_state_words(states, WIDE) + sizes::ring_words(states, lag, WIDE);
        Self { model, lag, memory: Memory::new(words, sizes::decoder_work_words(states), units) }
    }
}

impl<E: Reads<S>, S: Number> Decode for Decoding<'_, E, S> {
    fn push(&mut self, row: &[f32], decided: &mut Vec<Decision>) -> Result<(), Error> {
        let Memory { words, work, whole, .. } = self.memory.take_in(row);
        let mut decoder = Decoder::over(words, self.model.states(), self.lag, ROOM)?;
        decoder.push(self.model, E::input(row, whole), Work::<0>::new(work), |decision| {
            decided.push(decision)
        })
    }

    fn finish(&mut self, decided: &mut Vec<Decision>) -> Result<(), Error> {
        let Memory { words, work, .. } = &mut self.memory;
        let mut decoder = Decoder::over(words, self.model.states(), self.lag, ROOM)?;
        decoder.flush(&self.model.chain(), Work::new(work), |decision| decided.push(decision))?;
        words.fill(0);
        Ok(())
    }
}

pub struct Searching<'a, E, S> {
    models: raw::Models<'a, Copied<slice::Iter<'a, Model<'a, E, S>>>, E, S>,
    /// Without its `classes`.
    rules: Rules<'a, S>,
    classes: Vec<ClassRules<S>>,
    memory: Memory<'a>,
}

impl<'a, E: Reads<S>, S: Number> Searching<'a, E, S> {
    pub fn new(models: &'a [Model<'a, E, S>], spotting: &Spotting, units: &'a [f64]) -> Self {
        let (&background, classes) = models.split_last().expect("a spotter has a background");
        let states = background.states();
        let memory = Memory::new(
            sizes::spotter_words(states, classes.len()),
            sizes::spotter_work_words(states),
            units,
        );
        let rules = Rules { price: S::of(spotting.price), wait: spotting.wait, classes: &[] };
        Self {
            models: raw::Models::new(classes.iter().copied(), background),
            rules,
            classes: spotting.classes(S::of),
            memory,
        }
    }
}

impl<E: Reads<S>, S: Number> Spot for Searching<'_, E, S> {
    fn push(&mut self, row: &[f32]) -> Result<Option<Event>, Error> {
        let Self { models, rules, classes, memory } = self;
        let Memory { words, work, whole, .. } = memory.take_in(row);
        let mut spotter = Spotter::over(words, models.background.states(), classes.len())?;
        spotter.push(
            models.clone(),
            Rules { classes, ..*rules },
            E::input(row, whole),
            Work::<0>::new(work),
        )
    }

    fn finish(&mut self) -> Option<Event> {
        let (words, classes) = (&mut self.memory.words, self.classes.len());
        let spotter = Spotter::<S>::over(words, self.models.background.states(), classes);
        let event = spotter.expect("it has the words").flush(classes);
        words.fill(0);
        event
    }
}
