//! The library's spotter, run on a log's rows.

use crate::compiled::{Compiled, Row, with_bank};
use crate::events::{Found, Span};
use crate::model_file::Spotting;
use uhmm::raw::{Rules, Spotter};
use uhmm::{Error, Event};

pub struct Run<'a> {
    models: &'a [Compiled<'a>],
    rules: Rules<'a>,
    is_linear: bool,
    spotter: Spotter,
    tokens: Vec<f32>,
    work: Vec<f32>,
    /// The rows so far, and the first of the current sequence.
    rows: usize,
    first: usize,
}

/// Whether the classes and their background can take the spotter's short form.
pub fn is_linear(models: &[Compiled]) -> bool {
    models.split_last().is_some_and(|(background, classes)| {
        background.model.logs.mixes() && classes.iter().all(|class| class.model.logs.is_linear())
    })
}

impl<'a> Run<'a> {
    pub fn new(models: &'a [Compiled<'a>], spotting: &'a Spotting, price: f32) -> Self {
        let states = models[0].states();
        Self {
            models,
            rules: Rules { price, wait: spotting.wait, lengths: &spotting.lengths },
            is_linear: is_linear(models),
            spotter: Spotter::NEW,
            tokens: vec![0.0; 2 * states * models.len()],
            work: vec![0.0; 3 * states],
            rows: 0,
            first: 0,
        }
    }

    fn place(&self, Event { index, start, end, score }: Event) -> Found {
        let rows = self.first + start as usize..self.first + end as usize;
        Found { span: Span { class: index, rows }, decided: self.rows - 1, score }
    }

    pub fn push(&mut self, row: Row) -> Result<Option<Found>, Error> {
        let Self { models, rules, is_linear, spotter, tokens, work, .. } = self;
        let event = with_bank!(models[0], row, |emission_of, input| {
            let mut classes = models.iter().map(|own| (own.model.logs, emission_of(own)));
            let background = classes.next_back().expect("a spotter has a background");
            let memory = (&mut tokens[..], &mut work[..]);
            match is_linear {
                true => spotter.push::<0, true, _>((*rules, classes, background), input, memory),
                false => spotter.push::<0, false, _>((*rules, classes, background), input, memory),
            }
        })?;
        self.rows += 1;
        Ok(event.map(|event| self.place(event)))
    }

    /// Ends a sequence, and returns the event that was still pending.
    pub fn finish(&mut self) -> Option<Found> {
        let event = self.spotter.flush(self.rules.lengths.len()).map(|event| self.place(event));
        (self.spotter, self.first) = (Spotter::NEW, self.rows);
        self.tokens.fill(0.0);
        event
    }
}
