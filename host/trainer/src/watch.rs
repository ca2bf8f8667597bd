//! The alarms that a monitor raises.

use crate::accuracy::Tally;
use crate::data::{DataSet, RowSource};
use crate::decode::likeliest;
use crate::finding::{Finding, Sink};
use crate::image::{Arithmetic, Compiled};
use crate::model::Spec;
use crate::run::{Follow, Run, explain, to_whole};
use crate::suit::suit;
use crate::text::folded;
use anyhow::{Context, Result, ensure};
use std::borrow::Cow;
use uhmm::raw::monitor::{Monitor, monitor_words};
use uhmm::{Alarm, Error};

/// The labels that say that there is no fault.
pub const HEALTHY: [&str; 8] = ["0", "false", "no", "none", "ok", "good", "normal", "healthy"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to give the alarms of a fixed-point export.
    pub fixed_point: bool,
}

impl Options {
    /// Refuses a faulty model, and what a model cannot do.
    pub fn check(self, spec: &Spec) -> Result<()> {
        spec.clone().check()?;
        ensure!(
            spec.monitor.is_some(),
            "the model is not a monitor: train one on a healthy log, with --normal"
        );
        Compiled::all(std::slice::from_ref(spec), Arithmetic::of(self.fixed_point)).map(drop)
    }
}

/// The answer for one row.
#[derive(Clone, Copy)]
pub struct Watched {
    pub alarm: Alarm,
    /// Whether its label says that there is a fault.
    pub is_fault: bool,
}

/// How the alarms compare with the labels. A fault is a run of faulty rows.
#[derive(Clone, Default)]
pub struct Catches {
    /// The faulty rows, the raised ones, and those that are both.
    pub rows: Tally,
    pub healthy_rows: usize,
    pub faults: usize,
    /// For each fault that was caught, the rows before its first alarm.
    pub delays: Vec<usize>,
    /// The alarms that began on a healthy row.
    pub false_alarms: usize,
    /// The rows of the fault that is under way, unless it has been caught.
    waited: Option<usize>,
    was_fault: bool,
    was_raised: bool,
}

impl Catches {
    fn add(&mut self, starts: bool, raised: bool, is_fault: bool) {
        if is_fault && (starts || !self.was_fault) {
            (self.faults, self.waited) = (self.faults + 1, Some(0));
        }
        self.delays.extend(self.waited.filter(|_| raised && is_fault));
        self.waited = self.waited.filter(|_| is_fault && !raised).map(|rows| rows + 1);
        self.false_alarms += usize::from(raised && !is_fault && (starts || !self.was_raised));
        self.rows.hits += usize::from(raised && is_fault);
        self.rows.found += usize::from(raised);
        self.rows.truths += usize::from(is_fault);
        self.healthy_rows += usize::from(!is_fault);
        (self.was_fault, self.was_raised) = (is_fault, raised);
    }
}

/// The answers for a whole data set.
#[derive(Default)]
pub struct Alarms {
    pub rows: Vec<Alarm>,
    pub catches: Catches,
}

impl Sink<Watched> for Alarms {
    fn take(&mut self, row: Watched) -> Result<()> {
        self.rows.push(row.alarm);
        Ok(())
    }

    fn tell(&mut self, _: Finding) {}
}

/// The core's monitor, behind its filter.
pub(crate) struct Watcher<'a> {
    filter: Box<dyn Follow + 'a>,
    record: &'a [u32],
    /// In fixed point, what 1 stands for in each column.
    units: &'a [f64],
    words: Vec<u32>,
    belief: Vec<f32>,
    whole: Vec<i32>,
}

impl<'a> Watcher<'a> {
    pub fn new(spec: &Spec, compiled: &'a Compiled, run: &'a dyn Run) -> Result<Self> {
        Ok(Self {
            filter: run.filter(),
            record: compiled.monitor()?,
            units: &compiled.units,
            words: vec![0; monitor_words(spec.emission.columns().len())],
            belief: vec![0.0; spec.states.len()],
            whole: Vec::new(),
        })
    }

    pub fn push(&mut self, row: &[f32], starts: bool) -> Result<Alarm, Error> {
        self.filter.push(row, starts)?;
        self.filter.belief(&mut self.belief)?;
        self.words.iter_mut().filter(|_| starts).for_each(|word| *word = 0);
        let (source, state) = (&mut Some(self.record), likeliest(&self.belief).into());
        to_whole(row, self.units, &mut self.whole);
        let alarm = match self.units {
            [] => Monitor::read(source).and_then(|own| own.push(&mut self.words, row, state)),
            _ => {
                Monitor::read(source).and_then(|own| own.push(&mut self.words, &self.whole, state))
            }
        };
        alarm.ok_or(Error::Size)
    }
}

/// Watches a data set.
pub fn watch(spec: &Spec, data: &DataSet, options: Options) -> Result<Alarms> {
    let (data, mut alarms) = (suit(Cow::Borrowed(data), spec.reads())?, Alarms::default());
    alarms.catches = watch_rows(spec, &mut data.source(), options, &mut alarms)?;
    Ok(alarms)
}

/// The same for rows that come one at a time.
pub fn watch_rows(
    spec: &Spec,
    source: &mut dyn RowSource,
    options: Options,
    sink: &mut dyn Sink<Watched>,
) -> Result<Catches> {
    options.check(spec)?;
    let compiled = Compiled::all(std::slice::from_ref(spec), Arithmetic::of(options.fixed_point))?;
    let run = compiled.runner().context("the model has no image")?;
    let (mut watcher, mut catches) = (Watcher::new(spec, &compiled, &*run)?, Catches::default());
    let (mut are_faults, mut rows) = (Vec::new(), 0);
    while let Some(row) = source.next_row()? {
        let refused = |error| Finding::in_row(rows, spec.reads().columns(), explain(spec, error));
        let (starts, label) = (row.starts_sequence, row.label);
        let alarm = watcher.push(row.values, starts).map_err(refused)?;
        let new = source.labels().names.iter().skip(are_faults.len());
        are_faults.extend(Vec::from_iter(new.map(|name| !HEALTHY.contains(&&*folded(name)))));
        let is_fault = label.is_some_and(|label| are_faults[label]);
        catches.add(starts, alarm.raised, is_fault);
        sink.take(Watched { alarm, is_fault })?;
        rows += 1;
    }
    Ok(catches)
}
