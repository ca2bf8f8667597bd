//! The library's streams on a log's rows. Each holds its words, as an exported one does.

use super::rows::{Models, OfRows, Row, with_models};
use super::{Compiled, Number};
use crate::model_file::Spotting;
use std::{iter::Copied, slice};
use uhmm::raw::{
    self, Bank, BankView, Decoder, FillerView, Filter, FilterView, Judge, Model, Room, Rules,
    Spotter, Thresholds, Work, sizes,
};
use uhmm::{Decision, Error, Event, Pick};

/// Room for any chain. A stream's answers do not depend on its room.
const ROOM: Room = Room::Wide;
const WIDE: usize = ROOM.wide();

/// A filter.
pub trait Follow {
    /// Takes in a row, which may start a sequence.
    fn push(&mut self, row: Row, starts: bool) -> Result<(), Error>;
    /// Takes in so many gaps.
    fn skip(&mut self, steps: u32) -> Result<(), Error>;
    /// Writes each state's probability.
    fn belief(&mut self, belief: &mut [f32]) -> Result<(), Error>;
    /// Minus the log-probability of the latest row, given those before it.
    fn surprise(&self) -> f32;
    /// The same as [`Number::exact`] has it.
    fn exact_surprise(&self) -> i64;
}

/// A decoder. Each call adds the states that it decides to `decided`.
pub trait Decode {
    fn push(&mut self, row: Row, decided: &mut Vec<Decision>) -> Result<(), Error>;
    /// Ends a sequence.
    fn finish(&mut self, decided: &mut Vec<Decision>) -> Result<(), Error>;
}

/// A spotter.
pub trait Spot {
    fn push(&mut self, row: Row) -> Result<Option<Event>, Error>;
    /// Ends a sequence, and returns the event that was still pending.
    fn finish(&mut self) -> Option<Event>;
}

/// A stream's own words, and those for the work of a push.
struct Memory {
    words: Vec<u32>,
    work: Vec<u32>,
}

struct Following<'a, E, S> {
    model: &'a Model<'a, E, S>,
    memory: Memory,
    belief: Vec<S>,
}

impl<'a, E: OfRows<S>, S: Number> Following<'a, E, S> {
    fn new(model: &'a Model<'a, E, S>) -> Self {
        let states = model.states();
        let memory = Memory {
            words: vec![0; sizes::filter_state_words(states, WIDE)],
            work: vec![0; sizes::sum_step_words(states, WIDE)],
        };
        Self { model, memory, belief: vec![S::ZERO; states] }
    }

    fn view(&self) -> FilterView<'_, S> {
        FilterView::over(&self.memory.words, self.model.states(), ROOM).expect("it has the words")
    }
}

impl<E: OfRows<S>, S: Number> Follow for Following<'_, E, S> {
    fn push(&mut self, row: Row, starts: bool) -> Result<(), Error> {
        let Memory { words, work } = &mut self.memory;
        if starts {
            words.fill(0);
        }
        Filter::over(words, self.model.states(), ROOM)?.push(self.model, row, Work::<0>::new(work))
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
        S::nats(self.view().surprise())
    }

    fn exact_surprise(&self) -> i64 {
        S::exact(self.view().surprise())
    }
}

struct Decoding<'a, E, S> {
    model: &'a Model<'a, E, S>,
    lag: usize,
    memory: Memory,
}

impl<'a, E: OfRows<S>, S: Number> Decoding<'a, E, S> {
    fn new(model: &'a Model<'a, E, S>, lag: usize) -> Self {
        let states = model.states();
        let words = sizes::decoder_state_words(states, WIDE) + sizes::ring_words(states, lag, WIDE);
        let work = vec![0; sizes::decoder_work_words(states)];
        Self { model, lag, memory: Memory { words: vec![0; words], work } }
    }
}

impl<E: OfRows<S>, S: Number> Decode for Decoding<'_, E, S> {
    fn push(&mut self, row: Row, decided: &mut Vec<Decision>) -> Result<(), Error> {
        let Memory { words, work } = &mut self.memory;
        let mut decoder = Decoder::over(words, self.model.states(), self.lag, ROOM)?;
        decoder.push(self.model, row, Work::<0>::new(work), |decision| decided.push(decision))
    }

    fn finish(&mut self, decided: &mut Vec<Decision>) -> Result<(), Error> {
        let Memory { words, work } = &mut self.memory;
        let mut decoder = Decoder::over(words, self.model.states(), self.lag, ROOM)?;
        decoder.flush(&self.model.chain(), Work::new(work), |decision| decided.push(decision))?;
        words.fill(0);
        Ok(())
    }
}

struct Searching<'a, E, S> {
    models: raw::Models<'a, Copied<slice::Iter<'a, Model<'a, E, S>>>, E, S>,
    rules: Rules<'a, S>,
    memory: Memory,
}

impl<'a, E: OfRows<S>, S: Number> Searching<'a, E, S> {
    fn new(models: &'a [Model<'a, E, S>], spotting: &'a Spotting, price: f32) -> Self {
        let (&background, classes) = models.split_last().expect("a spotter has a background");
        let memory = Memory {
            words: vec![0; sizes::spotter_words(background.states(), classes.len())],
            work: vec![0; sizes::spotter_work_words(background.states())],
        };
        let rules = Rules { price: S::of(price), wait: spotting.wait, lengths: &spotting.lengths };
        Self { models: raw::Models::new(classes.iter().copied(), background), rules, memory }
    }
}

impl<E: OfRows<S>, S: Number> Spot for Searching<'_, E, S> {
    fn push(&mut self, row: Row) -> Result<Option<Event>, Error> {
        let Self { models, rules, memory: Memory { words, work } } = self;
        let mut spotter = Spotter::over(words, models.background.states(), rules.lengths.len())?;
        spotter.push(models.clone(), *rules, row, Work::<0>::new(work))
    }

    fn finish(&mut self) -> Option<Event> {
        let (words, classes) = (&mut self.memory.words, self.rules.lengths.len());
        let spotter = Spotter::<S>::over(words, self.models.background.states(), classes);
        let event = spotter.expect("it has the words").flush(classes);
        words.fill(0);
        event
    }
}

/// A bank and its filler, after some rows.
struct Filled<'a, E, S> {
    models: &'a [Model<'a, E, S>],
    words: Vec<u32>,
    filler: Vec<u32>,
}

/// What a bank makes of some rows, in nats.
pub struct Scored {
    /// One for each model.
    pub log_likelihoods: Vec<f32>,
    /// The log-probability of the filler's best path.
    pub filler: f32,
}

impl<'a, E: OfRows<S>, S: Number> Filled<'a, E, S> {
    fn new<'r>(
        models: &'a [Model<'a, E, S>],
        rows: &mut dyn Iterator<Item = Row<'r>>,
    ) -> Result<Self, Error> {
        let states = models.iter().map(Model::states).sum();
        let mut words = vec![0; sizes::bank_words(models.len(), states, WIDE)];
        let mut filler = vec![0; sizes::filler_words(states)];
        let mut work = vec![0_u32; sizes::sum_step_words(states, WIDE)];
        for row in rows {
            let admitted = models[0].emission().admit_for_all(row)?;
            let mut bank = Bank::over(&mut words, Some(&mut filler), ROOM)?;
            for model in models {
                bank.push(model, admitted, Work::<0>::new(&mut work))?;
            }
            bank.finish();
        }
        Ok(Self { models, words, filler })
    }

    fn scored(&self) -> Result<Scored, Error> {
        let each = BankView::over(&self.words, ROOM)?
            .log_likelihoods(self.models.iter().map(Model::chain));
        let filler = FillerView::<S>::over(&self.filler).ok_or(Error::Buffer)?;
        Ok(Scored {
            log_likelihoods: each.map(|own| own.map(S::nats)).collect::<Result<_, _>>()?,
            filler: S::nats(filler.score()),
        })
    }

    fn pick(&self, Thresholds { lead, score, classes }: Thresholds<f32>) -> Result<Pick, Error> {
        let thresholds = Thresholds { lead: S::of(lead), score: S::of(score), classes };
        let judge = Judge { filler: &self.filler, thresholds };
        BankView::over(&self.words, ROOM)?.pick(self.models.iter().map(Model::chain), Some(judge))
    }
}

impl<'a> Compiled<'a> {
    pub fn filter(&self) -> Box<dyn Follow + 'a> {
        with_models!(self.models, |models| Box::new(Following::new(&models[0])))
    }

    pub fn decoder(&self, lag: usize) -> Box<dyn Decode + 'a> {
        with_models!(self.models, |models| Box::new(Decoding::new(&models[0], lag)))
    }

    /// Its last model is the background.
    pub fn spotter(&self, spotting: &'a Spotting, price: f32) -> Box<dyn Spot + 'a> {
        with_models!(self.models, |models| Box::new(Searching::new(models, spotting, price)))
    }

    /// Runs a bank of all the models.
    pub fn bank<'r>(&self, mut rows: impl Iterator<Item = Row<'r>>) -> Result<Scored, Error> {
        with_models!(self.models, |models| Filled::new(models, &mut rows)?.scored())
    }

    /// Likewise, and judges whether the rows fit the best model.
    pub fn judge<'r>(
        &self,
        mut rows: impl Iterator<Item = Row<'r>>,
        thresholds: Thresholds<f32>,
    ) -> Result<Pick, Error> {
        with_models!(self.models, |models| Filled::new(models, &mut rows)?.pick(thresholds))
    }
}
