//! The library's spotter, run on a log's rows.

use crate::compiled::{Compiled, Encoder, Fixed, Integers, Number, OfRows, Row};
use crate::events::{Found, Span};
use crate::model_file::Spotting;
use uhmm::raw::{Chain, Logs, Rules, Spotter};
use uhmm::{Error, Event};

pub struct Run<'a, S: Number, E> {
    models: Vec<(Chain<'a, 0, Logs<S>>, E)>,
    rules: Rules<'a, S>,
    is_linear: bool,
    spotter: Spotter<S>,
    tokens: Vec<S>,
    work: Vec<S>,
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

impl<'a> Run<'a, f32, Encoder<'a>> {
    pub fn new(models: &[Compiled<'a>], spotting: &'a Spotting, price: f32) -> Self {
        Self::of(
            models.iter().map(|own| (own.model.logs, own.encoder)).collect(),
            is_linear(models),
            spotting,
            price,
        )
    }
}

impl<'a> Run<'a, i32, Integers<'a>> {
    pub fn fixed(
        models: &[Compiled],
        fixed: &[Fixed<'a>],
        spotting: &'a Spotting,
        price: f32,
    ) -> Self {
        Self::of(
            fixed.iter().map(|own| (own.model.logs, own.encoder)).collect(),
            is_linear(models),
            spotting,
            price,
        )
    }
}

impl<'a, S: Number, E: OfRows<S>> Run<'a, S, E> {
    fn of(
        models: Vec<(Chain<'a, 0, Logs<S>>, E)>,
        is_linear: bool,
        spotting: &'a Spotting,
        price: f32,
    ) -> Self {
        let states = models[0].0.states();
        Self {
            rules: Rules { price: S::of(price), wait: spotting.wait, lengths: &spotting.lengths },
            is_linear,
            spotter: Spotter::NEW,
            tokens: vec![S::ZERO; 2 * states * models.len()],
            work: vec![S::ZERO; 3 * states],
            models,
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
        let (&background, classes) = models.split_last().expect("a spotter has a background");
        let (models, memory) =
            ((*rules, classes.iter().copied(), background), (&mut tokens[..], &mut work[..]));
        let event = match is_linear {
            true => spotter.push::<0, true, _>(models, row, memory),
            false => spotter.push::<0, false, _>(models, row, memory),
        }?;
        self.rows += 1;
        Ok(event.map(|event| self.place(event)))
    }

    /// Ends a sequence, and returns the event that was still pending.
    pub fn finish(&mut self) -> Option<Found> {
        let event = self.spotter.flush(self.rules.lengths.len()).map(|event| self.place(event));
        (self.spotter, self.first) = (Spotter::NEW, self.rows);
        self.tokens.fill(S::ZERO);
        event
    }
}
