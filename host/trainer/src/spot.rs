//! The gestures that a spotter finds.

use crate::data::{DataSet, RowSource};
use crate::events::{Found, Span};
use crate::finding::{Finding, Sink};
use crate::image::{Arithmetic, Compiled};
use crate::labels::Labels;
use crate::model::{ModelFile, Spotting};
use crate::run::{Run, Spot, explain};
use crate::suit::suit;
use crate::wild::Wild;
use anyhow::{Context, Result, ensure};
use std::borrow::Cow;
use uhmm::{Error, Event};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The score that an event must exceed, in place of the model's.
    pub price: Option<f32>,
    /// Whether to give the events of a fixed-point export.
    pub fixed_point: bool,
}

impl Options {
    /// Refuses a faulty model, and what a model cannot do.
    pub fn check(self, file: &ModelFile) -> Result<()> {
        self.rules(file).map(drop)
    }

    fn rules(self, file: &ModelFile) -> Result<Spotting> {
        file.clone().check()?;
        let own = file
            .spotter
            .as_ref()
            .context("the model is not a spotter: train one with --class COL --background LABEL")?;
        let rules = Spotting { price: self.price.unwrap_or(own.price), ..own.clone() };
        ensure!(
            rules.price > 0.0 && rules.price.is_finite(),
            "--price must be a positive number of nats"
        );
        if self.fixed_point {
            rules.check_fixed()?;
        }
        Ok(rules)
    }
}

/// The true events, which are the runs of one label other than the background's.
#[derive(Default)]
pub struct Truths {
    /// The model's classes, and then any other label.
    pub classes: Labels,
    pub spans: Vec<Span>,
}

#[derive(Default)]
pub struct Spotted {
    pub events: Vec<Found>,
    pub truths: Truths,
    pub findings: Vec<Finding>,
}

impl Sink<Found> for Spotted {
    fn take(&mut self, event: Found) -> Result<()> {
        self.events.push(event);
        Ok(())
    }

    fn tell(&mut self, finding: Finding) {
        self.findings.push(finding);
    }
}

/// Finds the events in a data set.
pub fn spot(file: &ModelFile, data: &DataSet, options: Options) -> Result<Spotted> {
    options.check(file)?;
    let data = suit(Cow::Borrowed(data), file.reads())?;
    let mut spotted = Spotted::default();
    spotted.truths = spot_rows(file, &mut data.source(), options, &mut spotted)?;
    Ok(spotted)
}

/// The same for rows that come one at a time.
pub fn spot_rows(
    file: &ModelFile,
    source: &mut dyn RowSource,
    options: Options,
    sink: &mut dyn Sink<Found>,
) -> Result<Truths> {
    let spotting = options.rules(file)?;
    let compiled = Compiled::all(&file.models, Arithmetic::of(options.fixed_point))?;
    let run = compiled.runner()?;
    let mut search = Search::new(&*run, &spotting);
    let mut wild = Wild::new(&file.models[0], source.is_live());
    let mut truths = Truths { classes: Labels::new(&file.classes), spans: Vec::new() };
    while let Some(row) = source.next_row()? {
        let (number, starts, label) = (search.rows, row.starts_sequence, row.label);
        if starts && let Some(event) = search.finish() {
            sink.take(event)?;
        }
        let refused = |error| {
            Finding::in_row(number, file.reads().columns(), explain(&file.models[0], error))
        };
        if let Some(event) = search.push(row.values).map_err(refused)? {
            sink.take(event)?;
        }
        wild.see(row.values, |finding| sink.tell(finding));
        let class = label.and_then(|label| {
            truths.classes.find_or_add(&source.labels().names[label], usize::MAX)
        });
        let Some(class) = class.filter(|&class| class != file.class_count()) else { continue };
        match truths.spans.last_mut() {
            Some(last) if (last.class, last.rows.end) == (class, number) && !starts => {
                last.rows.end += 1
            }
            _ => truths.spans.push(Span { class, rows: number..number + 1 }),
        }
    }
    search.finish().map_or(Ok(()), |event| sink.take(event))?;
    wild.findings().into_iter().for_each(|finding| sink.tell(finding));
    Ok(truths)
}

/// The core's spotter, with its events placed among all the rows that it has had.
pub(crate) struct Search<'a> {
    spotter: Box<dyn Spot + 'a>,
    /// The rows so far, and the first of the current sequence.
    pub rows: usize,
    first: usize,
}

impl<'a> Search<'a> {
    pub fn new(run: &'a dyn Run, spotting: &Spotting) -> Self {
        Self { spotter: run.spotter(spotting), rows: 0, first: 0 }
    }

    fn place(&self, Event { index, start, end, score }: Event) -> Found {
        let rows = self.first + start as usize..self.first + end as usize;
        Found { span: Span { class: index, rows }, decided: self.rows - 1, score }
    }

    pub fn push(&mut self, row: &[f32]) -> Result<Option<Found>, Error> {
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
