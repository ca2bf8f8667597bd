//! The state at each row.

use crate::accuracy::Confusions;
use crate::data::{DataSet, Row, RowSource, is_gap};
use crate::finding::{Finding, Sink};
use crate::image::{Arithmetic, Compiled};
use crate::model::{Alarm, Spec};
use crate::run::{Decode, Follow, Kept, Run, check_cells, explain, locate};
use crate::suit::suit;
use crate::text::count;
use crate::wild::Wild;
use anyhow::{Result, bail, ensure};
use std::{borrow::Cow, collections::VecDeque};
use uhmm::{Decision, Error};

/// The most steps by which a stream trails, unless the user says.
pub const DEFAULT_LAG: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Method {
    /// The most probable path.
    #[default]
    Viterbi,
    /// The most probable state at each row, given the whole sequence.
    Posterior,
    /// The most probable state at each row, given the rows so far.
    Filter,
    /// Viterbi, which trails by at most so many steps.
    Stream { lag: usize },
}

impl Method {
    /// Whether it needs no more than the rows so far.
    pub fn is_row_by_row(self) -> bool {
        matches!(self, Self::Filter | Self::Stream { .. })
    }

    /// Whether it gives each state's probability.
    pub fn has_probabilities(self) -> bool {
        matches!(self, Self::Posterior | Self::Filter)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub method: Method,
    /// Whether to give each row's surprise.
    pub surprise: bool,
    /// Whether to give the answers of a fixed-point export.
    pub fixed_point: bool,
}

impl Options {
    /// Refuses a faulty model, and what a model cannot do.
    pub fn check(self, spec: &Spec) -> Result<()> {
        spec.clone().check()?;
        ensure!(
            !self.fixed_point || self.method != Method::Posterior,
            "posteriors have no fixed-point form: choose another --method"
        );
        if let Method::Stream { lag } = self.method {
            ensure!(
                (1..=uhmm::MAX_LAG).contains(&lag),
                "the lag must be from 1 to {}",
                uhmm::MAX_LAG
            );
        }
        if self.fixed_point { compile(spec, self).map(drop) } else { Ok(()) }
    }
}

/// The answers for one or more rows, in their order.
#[derive(Clone, Copy, Default)]
pub struct Decided<'a> {
    pub states: &'a [u8],
    /// One for each row and state, if the method has them.
    pub probabilities: &'a [f32],
    /// Minus each row's log-probability, given those before it, if that is wanted.
    pub surprises: &'a [f32],
    /// The rows' own labels, if they have any.
    pub labels: &'a [Option<usize>],
}

/// How the answers compare with the rows' labels.
#[derive(Default)]
pub struct Accuracy {
    pub states: Confusions,
    /// For a classifier, that of its own greatest output.
    pub unsmoothed: Confusions,
}

/// The answers for a whole data set, row after row.
#[derive(Default)]
pub struct Decoded {
    pub states: Vec<u8>,
    pub probabilities: Vec<f32>,
    pub surprises: Vec<f32>,
    pub accuracy: Accuracy,
    pub findings: Vec<Finding>,
}

impl Sink<Decided<'_>> for Decoded {
    fn take(&mut self, rows: Decided) -> Result<()> {
        self.states.extend(rows.states);
        self.probabilities.extend(rows.probabilities);
        self.surprises.extend(rows.surprises);
        Ok(())
    }

    fn tell(&mut self, finding: Finding) {
        self.findings.push(finding);
    }
}

/// Finds the state at each row.
pub fn decode(spec: &Spec, data: &DataSet, options: Options) -> Result<Decoded> {
    let mut decoded = Decoded::default();
    decoded.accuracy = decode_into(spec, data, options, &mut decoded)?;
    Ok(decoded)
}

/// The same, with each answer going to a sink.
pub fn decode_into(
    spec: &Spec,
    data: &DataSet,
    options: Options,
    sink: &mut dyn for<'r> Sink<Decided<'r>>,
) -> Result<Accuracy> {
    options.check(spec)?;
    let data = &*suit(Cow::Borrowed(data), spec.reads())?;
    if options.method.is_row_by_row() {
        return decode_rows(spec, &mut data.source(), options, sink);
    }
    let (compiled, states) = (compile(spec, options)?, spec.label_names().len());
    let run = compiled.runner()?;
    let mut output = Output::new(spec, &*run, options, sink);
    let kept = if options.method == Method::Viterbi { Kept::Path } else { Kept::Posteriors };
    data.sequences.iter().try_for_each(|own| check_cells(own, spec.hidden_states(), kept))?;
    for sequence in &data.sequences {
        let (values, refused) =
            (data.slice(&sequence.rows), |error| locate(spec, &*run, data, sequence, error));
        let (path, posteriors) = if options.method == Method::Viterbi {
            (run.viterbi(values).map_err(refused)?.found, Vec::new())
        } else {
            let posteriors = run.posteriors(values).map_err(refused)?.found;
            (posteriors.chunks(states).map(likeliest).collect(), posteriors)
        };
        if data.row_labels.is_empty() && !options.surprise {
            output.wild.see_all(values);
            let rows = Decided { states: &path, probabilities: &posteriors, ..Decided::default() };
            output.sink.take(rows)?;
            continue;
        }
        for (step, values) in values.chunks(data.columns.len()).enumerate() {
            let label = data.label(sequence.rows.start + step);
            output.see(Row { values, starts_sequence: step == 0, label }).map_err(refused)?;
            let own = posteriors.get(step * states..(step + 1) * states).unwrap_or_default();
            output.give(path[step], own)?;
        }
    }
    Ok(output.finish())
}

/// The same for rows that come one at a time, in constant memory. The method must be [row by row](Method::is_row_by_row).
pub fn decode_rows(
    spec: &Spec,
    source: &mut dyn RowSource,
    options: Options,
    sink: &mut dyn for<'r> Sink<Decided<'r>>,
) -> Result<Accuracy> {
    options.check(spec)?;
    let compiled = compile(spec, options)?;
    let run = compiled.runner()?;
    let mut output = Output {
        wild: Wild::new(spec, source.is_live()),
        ..Output::new(spec, &*run, options, sink)
    };
    match options.method {
        Method::Filter => follow(source, &mut output)?,
        Method::Stream { lag } => stream(source, &mut *run.decoder(lag), &mut output)?,
        _ => bail!("this method needs whole sequences"),
    }
    Ok(output.finish())
}

fn compile(spec: &Spec, options: Options) -> Result<Compiled> {
    Compiled::all(std::slice::from_ref(spec), Arithmetic::of(options.fixed_point))
}

fn follow(source: &mut dyn RowSource, output: &mut Output) -> Result<()> {
    let mut belief = vec![0.0; output.spec.label_names().len()];
    while let Some(row) = source.next_row()? {
        output.see(row).map_err(|error| output.refusal(error))?;
        output.filter.iter_mut().try_for_each(|filter| filter.belief(&mut belief))?;
        output.give(likeliest(&belief), &belief)?;
    }
    Ok(())
}

fn stream(source: &mut dyn RowSource, decoder: &mut dyn Decode, output: &mut Output) -> Result<()> {
    let (mut decided, mut forced, mut breaks) = (Vec::<Decision>::new(), 0, 0);
    let mut is_over = false;
    while !is_over {
        let row = source.next_row()?;
        is_over = row.is_none();
        if row.is_none_or(|row| row.starts_sequence) {
            decoder.finish(&mut decided)?;
        }
        if let Some(row) = row {
            let pushed = output.see(row).and_then(|()| decoder.push(row.values, &mut decided));
            pushed.map_err(|error| output.refusal(error))?;
        }
        for decision in decided.drain(..) {
            forced += usize::from(decision.forced);
            breaks += usize::from(decision.after_break);
            output.give(decision.state, &[])?;
        }
    }
    if forced > 0 {
        let (forced, breaks) = (count(forced, "decision"), count(breaks, "jump"));
        output.sink.tell(Finding::general(format_args!(
            "The lag ran out and forced {forced}, which caused {breaks} in the path. A larger --lag forces fewer."
        )));
    }
    Ok(())
}

/// The first place of the greatest.
pub(crate) fn likeliest(probabilities: &[f32]) -> u8 {
    let better = |best: usize, state: usize| {
        if probabilities[state] > probabilities[best] { state } else { best }
    };
    (0..probabilities.len()).fold(0, better) as u8
}

/// What is known of a row before its state is.
struct Seen {
    starts_sequence: bool,
    label: Option<usize>,
    surprise: Option<f32>,
    /// The class that a classifier gives it.
    guess: Option<usize>,
}

/// Pairs each row with its state, and keeps the accounts.
struct Output<'a> {
    spec: &'a Spec,
    options: Options,
    sink: &'a mut dyn for<'r> Sink<Decided<'r>>,
    /// It follows the rows if their beliefs or their surprises are wanted.
    filter: Option<Box<dyn Follow + 'a>>,
    waiting: VecDeque<Seen>,
    accuracy: Accuracy,
    /// The rows that it has seen, and those above the model's alarm.
    rows: usize,
    alarms: usize,
    wild: Wild<'a>,
}

impl<'a> Output<'a> {
    fn new(
        spec: &'a Spec,
        run: &'a dyn Run,
        options: Options,
        sink: &'a mut dyn for<'r> Sink<Decided<'r>>,
    ) -> Self {
        Self {
            spec,
            options,
            sink,
            filter: (options.surprise || options.method == Method::Filter).then(|| run.filter()),
            waiting: VecDeque::new(),
            accuracy: Accuracy::default(),
            rows: 0,
            alarms: 0,
            wild: Wild::new(spec, false),
        }
    }

    /// Takes note of the next row, whose state is yet to come.
    fn see(&mut self, Row { values, starts_sequence, label }: Row) -> Result<(), Error> {
        self.rows += 1;
        self.wild.see(values, |finding| self.sink.tell(finding));
        self.filter.iter_mut().try_for_each(|filter| filter.push(values, starts_sequence))?;
        let surprise =
            self.filter.as_ref().filter(|_| self.options.surprise).map(|filter| filter.surprise());
        let is_judged = label.is_some() && self.spec.emission.is_classifier() && !is_gap(values);
        let guess = is_judged.then(|| match (values, self.spec.states.len()) {
            ([second], 2) => usize::from(*second > 0.5),
            _ => likeliest(values).into(),
        });
        self.waiting.push_back(Seen { starts_sequence, label, surprise, guess });
        Ok(())
    }

    /// The core's error, in the latest row.
    fn refusal(&self, error: Error) -> Finding {
        Finding::in_row(self.rows - 1, self.spec.reads().columns(), explain(self.spec, error))
    }

    /// Gives the oldest row that is waiting its state.
    fn give(&mut self, state: u8, probabilities: &[f32]) -> Result<()> {
        let Seen { starts_sequence, label, surprise, guess } =
            self.waiting.pop_front().expect("a row is seen first");
        self.accuracy.states.follow(starts_sequence, label, Some(state.into()));
        self.accuracy.unsmoothed.follow(starts_sequence, label.filter(|_| guess.is_some()), guess);
        let is_alarm =
            surprise.zip(self.spec.alarm).is_some_and(|(own, alarm)| own > alarm.surprise);
        self.alarms += usize::from(is_alarm);
        self.sink.take(Decided {
            states: &[state],
            probabilities,
            surprises: surprise.as_slice(),
            labels: &[label],
        })
    }

    fn finish(mut self) -> Accuracy {
        self.accuracy.states.end();
        self.accuracy.unsmoothed.end();
        self.wild.findings().into_iter().for_each(|finding| self.sink.tell(finding));
        if let Some(Alarm { surprise, rate, .. }) =
            self.spec.alarm.filter(|_| self.options.surprise)
        {
            self.sink.tell(Finding::general(format_args!(
                "The surprise is above the alarm threshold of {surprise} nats in {} of {}. With no fault, expect about {:.1} false alarms.",
                self.alarms,
                count(self.rows, "row"),
                rate * self.rows as f32
            )));
        }
        self.accuracy
    }
}
