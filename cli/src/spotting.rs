//! The library's spotter, with its events placed in a log's rows.

use crate::compiled::{Compiled, Row, Spot};
use crate::events::{Found, Span};
use crate::model_file::Spotting;
use uhmm::{Error, Event};

pub struct Run<'a> {
    spotter: Box<dyn Spot + 'a>,
    /// The rows so far, and the first of the current sequence.
    rows: usize,
    first: usize,
}

impl<'a> Run<'a> {
    pub fn new(models: &Compiled<'a>, spotting: &'a Spotting, price: f32) -> Self {
        Self { spotter: models.spotter(spotting, price), rows: 0, first: 0 }
    }

    fn place(&self, Event { index, start, end, score }: Event) -> Found {
        let rows = self.first + start as usize..self.first + end as usize;
        Found { span: Span { class: index, rows }, decided: self.rows - 1, score }
    }

    pub fn push(&mut self, row: Row) -> Result<Option<Found>, Error> {
        let event = self.spotter.push(row)?;
        self.rows += 1;
        Ok(event.map(|event| self.place(event)))
    }

    /// Ends a sequence, and returns the event that was still pending.
    pub fn finish(&mut self) -> Option<Found> {
        let event = self.spotter.finish().map(|event| self.place(event));
        self.first = self.rows;
        event
    }
}
