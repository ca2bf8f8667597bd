//! A model that is not plain. Rows go through its front end, and its states come out as labels, one for each row.

use super::features::{Extractor, Record};
use super::interface::{Banked, Inferred, LogProb, Run};
use super::streams::{Decode, Follow, Spot};
use crate::model::Spotting;
use std::borrow::Cow;
use std::iter::{repeat, repeat_n};
use uhmm::raw::{Labels, Thresholds};
use uhmm::{Decision, Error, Event};

pub struct Structured<'a> {
    /// What runs the features.
    pub inner: Box<dyn Run + 'a>,
    pub front_end: Option<Record<'a>>,
    /// Each label's start probability, and each state's label. A bank has none.
    pub start: Vec<f32>,
    pub of_states: &'a [u32],
}

impl Structured<'_> {
    fn labels(&self) -> Labels<'_> {
        Labels { start: &self.start, of_states: self.of_states }
    }

    fn stride(&self) -> usize {
        self.front_end.map_or(1, Record::stride)
    }

    /// The label of rows that come to no step.
    fn likeliest_start(&self) -> u8 {
        (0..self.start.len())
            .rev()
            .max_by(|&a, &b| self.start[a].total_cmp(&self.start[b]))
            .unwrap_or(0) as u8
    }

    /// Those of each step of a sequence.
    fn features<'r>(&self, rows: &'r [f32]) -> Cow<'r, [f32]> {
        let Some(record) = self.front_end else { return rows.into() };
        let (mut extractor, mut all) = (Extractor::new(Some(record)), Vec::new());
        rows.chunks(record.width())
            .for_each(|row| all.extend(extractor.push(row).unwrap_or_default()));
        all.into()
    }

    /// Gives each row its step's answer. The rows after the last step have that step's, or else `initial`.
    fn for_rows<T: Copy>(&self, steps: Vec<T>, initial: &[T], rows: &[f32]) -> Vec<T> {
        let Some(record) = self.front_end else { return steps };
        let (each, last) = (steps.chunks(initial.len()), steps.rchunks(initial.len()).next());
        let each = each
            .flat_map(|step| repeat_n(step, record.stride()))
            .chain(repeat(last.unwrap_or(initial)));
        each.take(rows.len() / record.width()).flatten().copied().collect()
    }
}

impl Run for Structured<'_> {
    fn mixes(&self) -> bool {
        self.inner.mixes()
    }

    fn filter(&self) -> Box<dyn Follow + '_> {
        Box::new(Following {
            extractor: Extractor::new(self.front_end),
            inner: self.inner.filter(),
            labels: self.labels(),
            of_states: vec![0.0; self.of_states.len()],
            has_stepped: false,
        })
    }

    fn decoder(&self, lag: usize) -> Box<dyn Decode + '_> {
        let (extractor, inner) = (Extractor::new(self.front_end), self.inner.decoder(lag));
        Box::new(Decoding {
            model: self,
            extractor,
            inner,
            steps: Vec::new(),
            waiting: 0,
            last: None,
        })
    }

    fn spotter(&self, spotting: &Spotting) -> Box<dyn Spot + '_> {
        let (extractor, inner) = (Extractor::new(self.front_end), self.inner.spotter(spotting));
        Box::new(Searching { extractor, inner, stride: self.stride() as u64 })
    }

    fn viterbi(&self, rows: &[f32]) -> Result<Inferred<u8>, Error> {
        let Inferred { found: mut path, nats } = self.inner.viterbi(&self.features(rows))?;
        path.iter_mut().for_each(|state| *state = self.labels().of(*state));
        Ok(Inferred { found: self.for_rows(path, &[self.likeliest_start()], rows), nats })
    }

    fn posteriors(&self, rows: &[f32]) -> Result<Inferred<f32>, Error> {
        let Inferred { found: of_states, nats } = self.inner.posteriors(&self.features(rows))?;
        let each = of_states.chunks(self.of_states.len());
        let mut steps = vec![0.0; each.len() * self.start.len()];
        each.zip(steps.chunks_mut(self.start.len()))
            .for_each(|(own, sums)| self.labels().belief(own, sums));
        Ok(Inferred { found: self.for_rows(steps, &self.start, rows), nats })
    }

    fn log_likelihood(&self, model: usize, rows: &[f32]) -> Result<LogProb, Error> {
        self.inner.log_likelihood(model, &self.features(rows))
    }

    fn bank(&self, rows: &[f32], thresholds: Option<Thresholds<f32>>) -> Result<Banked, Error> {
        self.inner.bank(&self.features(rows), thresholds)
    }
}

struct Following<'a> {
    extractor: Extractor<'a>,
    inner: Box<dyn Follow + 'a>,
    labels: Labels<'a>,
    of_states: Vec<f32>,
    /// Whether the chain has taken a step in this sequence.
    has_stepped: bool,
}

impl Follow for Following<'_> {
    fn push(&mut self, row: &[f32], starts: bool) -> Result<(), Error> {
        if starts {
            self.reset();
        }
        let Some(features) = self.extractor.push(row) else { return Ok(()) };
        self.inner.push(features, false)?;
        self.has_stepped = true;
        Ok(())
    }

    fn reset(&mut self) {
        self.extractor.reset();
        self.inner.reset();
        self.has_stepped = false;
    }

    fn skip(&mut self, readings: u32) -> Result<(), Error> {
        let steps = self.extractor.skip(readings);
        self.has_stepped |= steps > 0;
        self.inner.skip(steps)
    }

    fn belief(&mut self, belief: &mut [f32]) -> Result<(), Error> {
        match self.has_stepped {
            true => self.inner.belief(&mut self.of_states)?,
            false => self.of_states.fill(0.0),
        }
        self.labels.belief(&self.of_states, belief);
        Ok(())
    }

    fn surprise(&self) -> f32 {
        self.inner.surprise()
    }
}

struct Decoding<'a> {
    model: &'a Structured<'a>,
    extractor: Extractor<'a>,
    inner: Box<dyn Decode + 'a>,
    /// What the latest call to that decided.
    steps: Vec<Decision>,
    /// The rows that have no label yet, and the latest label that was given.
    waiting: usize,
    last: Option<u8>,
}

impl Decoding<'_> {
    fn give_steps(&mut self, decided: &mut Vec<Decision>) {
        for step in self.steps.drain(..) {
            let state = *self.last.insert(self.model.labels().of(step.state));
            decided.push(Decision { state, ..step });
            decided.extend(repeat_n(agreed(state), self.model.stride() - 1));
            self.waiting -= self.model.stride();
        }
    }
}

fn agreed(state: u8) -> Decision {
    Decision { state, forced: false, after_break: false }
}

impl Decode for Decoding<'_> {
    fn push(&mut self, row: &[f32], decided: &mut Vec<Decision>) -> Result<(), Error> {
        if let Some(features) = self.extractor.push(row) {
            self.inner.push(features, &mut self.steps)?;
        }
        self.waiting += 1;
        self.give_steps(decided);
        Ok(())
    }

    fn finish(&mut self, decided: &mut Vec<Decision>) -> Result<(), Error> {
        self.inner.finish(&mut self.steps)?;
        self.give_steps(decided);
        let state = self.last.take().unwrap_or_else(|| self.model.likeliest_start());
        decided.extend(repeat_n(agreed(state), std::mem::take(&mut self.waiting)));
        self.extractor.reset();
        Ok(())
    }
}

struct Searching<'a> {
    extractor: Extractor<'a>,
    inner: Box<dyn Spot + 'a>,
    stride: u64,
}

impl Spot for Searching<'_> {
    fn push(&mut self, row: &[f32]) -> Result<Option<Event>, Error> {
        let Some(features) = self.extractor.push(row) else { return Ok(None) };
        Ok(self.inner.push(features)?.map(|event| event.in_readings(self.stride)))
    }

    fn finish(&mut self) -> Option<Event> {
        self.extractor.reset();
        self.inner.finish().map(|event| event.in_readings(self.stride))
    }
}
