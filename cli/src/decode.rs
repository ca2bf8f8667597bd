//! `uhmm decode`.

use crate::accuracy::Confusions;
use crate::compiled::{Arithmetic, Compiled, Follow, Row, check_cells};
use crate::input::{Columns, Labels, Log, Observed, Rows, Source};
use crate::model_file::{Alarm, ModelFile, Spec};
use crate::output::{Csv, Destination, count, replace_file, tell};
use crate::plot::states::Plot;
use crate::wild::Wild;
use anyhow::{Result, ensure};
use bumpalo::Bump;
use std::io::{self, Write};
use std::{collections::VecDeque, path::PathBuf};
use uhmm::{Decision, Error};

/// The most rows by which a stream trails, unless the user says.
pub const DEFAULT_LAG: usize = 64;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// The most probable path
    Viterbi,
    /// The most probable state at each row, given the whole sequence
    Posterior,
    /// The most probable state at each row, given the rows so far; row by row
    Filter,
    /// Viterbi with a limited delay; row by row
    Stream,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The log, or - for standard input
    log: PathBuf,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    #[arg(long, default_value = "viterbi")]
    method: Method,
    /// The most rows by which --method stream may trail [default: 64]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=uhmm::MAX_LAG as i64))]
    lag: Option<u32>,
    /// A column of true states, to report accuracy and confusions against
    #[arg(long, value_name = "COL")]
    truth: Option<String>,
    /// Add a column of anomaly scores: minus each row's log-probability, given those before it
    #[arg(long)]
    surprise: bool,
    /// Give the answers of a model that is exported with --fixed-point
    #[arg(long)]
    fixed_point: bool,
    /// Draw the signal with the decoded states and the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// The model of a bank to decode with
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
}

/// What is known of a row before its state is.
struct Seen {
    starts: bool,
    truth: Option<usize>,
    surprise: Option<f32>,
    /// The class that a classifier gives it.
    guess: Option<usize>,
}

/// Where each decided row goes.
struct Sink<'a> {
    spec: &'a Spec,
    options: Options,
    csv: Csv<'a>,
    /// It follows the rows if their beliefs or their surprises are wanted.
    filter: Option<Box<dyn Follow + 'a>>,
    waiting: VecDeque<Seen>,
    /// Those of the states, and of a classifier's own classes.
    confusions: [Confusions; 2],
    /// The rows so far, and those above the model's alarm.
    counts: [usize; 2],
    wild: Wild<'a>,
    plot: Option<Plot>,
}

/// The first place of the greatest.
fn likeliest(probabilities: &[f32]) -> usize {
    let better = |best: usize, state: usize| {
        if probabilities[state] > probabilities[best] { state } else { best }
    };
    (0..probabilities.len()).fold(0, better)
}

impl<'a> Sink<'a> {
    fn new(
        spec: &'a Spec,
        options: Options,
        filter: Box<dyn Follow + 'a>,
        (out, live): (&'a mut dyn Write, bool),
    ) -> io::Result<Self> {
        let is_shown = |_: &_| matches!(options.method, Method::Posterior | Method::Filter);
        let columns = spec.states.iter().filter(is_shown).map(|name| format!("p_{name}"));
        let header = ["state".to_owned()]
            .into_iter()
            .chain(columns)
            .chain(options.surprise.then(|| "surprise".into()));
        let mut csv = Csv::new(out, header, live)?;
        csv.outlast_reader(options.plot);
        Ok(Self {
            spec,
            options,
            csv,
            filter: (options.surprise || options.method == Method::Filter).then_some(filter),
            waiting: VecDeque::new(),
            confusions: Default::default(),
            counts: [0; 2],
            wild: Wild::new(&spec.emission),
            plot: options.plot.then(Plot::default),
        })
    }

    /// Takes note of the next row, whose state is yet to come.
    fn see(&mut self, row: Row, starts: bool, truth: Option<usize>) -> Result<(), Error> {
        self.filter.iter_mut().try_for_each(|filter| filter.push(row, starts))?;
        let surprise =
            self.filter.as_ref().filter(|_| self.options.surprise).map(|filter| filter.surprise());
        let outputs = row.filter(|_| self.options.truth && self.spec.emission.is_classifier());
        let guess = outputs.map(|outputs| match (outputs, self.spec.states.len()) {
            ([second], 2) => usize::from(*second > 0.5),
            _ => likeliest(outputs),
        });
        self.waiting.push_back(Seen { starts, truth, surprise, guess });
        Ok(())
    }

    /// Gives the oldest row that is waiting its state.
    fn row(&mut self, state: usize, probabilities: &[f32]) -> io::Result<()> {
        let Seen { starts, truth, surprise, guess } =
            self.waiting.pop_front().expect("a row is seen first");
        if self.options.truth {
            self.confusions[0].follow(starts, truth, Some(state));
            self.confusions[1].follow(starts, truth.filter(|_| guess.is_some()), guess);
        }
        if let Some(plot) = &mut self.plot {
            plot.states.push((state as u8, truth.map(|truth| truth as u16)));
            plot.surprises.extend(surprise);
        }
        let is_alarm =
            surprise.zip(self.spec.alarm).is_some_and(|(own, alarm)| own > alarm.surprise);
        self.counts = [self.counts[0] + 1, self.counts[1] + usize::from(is_alarm)];
        self.csv.text(&self.spec.states[state])?;
        probabilities.iter().chain(&surprise).try_for_each(|&number| self.csv.number(number))?;
        self.csv.end_row()
    }

    /// Reports on all the rows. Returns the plot, if one is wanted.
    fn finish(mut self, labels: &Labels) -> Result<Option<String>> {
        let Self {
            spec, options, counts: [rows, alarms], confusions: [ref smoothed, ref raw], ..
        } = self;
        self.csv.finish()?;
        self.wild.report();
        if let Some(Alarm { surprise, rate }) = spec.alarm.filter(|_| options.surprise) {
            tell(format_args!(
                "The surprise is above the model's alarm of {surprise} in {alarms} of {}. Chance alone would give about {:.1}.",
                count(rows, "row"),
                rate * rows as f32
            ));
        }
        if options.truth {
            smoothed.report(labels, &spec.states, "row");
            if spec.emission.is_classifier() {
                raw.report_before_smoothing(labels, &spec.states);
            }
        }
        let meanings = smoothed.meanings(labels, &spec.states).0;
        self.plot.map(|plot| plot.draw(spec, labels, &meanings)).transpose()
    }
}

/// How to decode.
#[derive(Clone, Copy)]
pub struct Options {
    pub method: Method,
    pub lag: usize,
    /// Whether to report accuracy against the rows' labels.
    pub truth: bool,
    pub plot: bool,
    pub surprise: bool,
    pub fixed_point: bool,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, log, destination, plot, .. } = arguments;
    let inputs = [model.as_path(), log];
    destination.check_plot(plot.as_deref(), &inputs)?;
    destination.write(&inputs, out, |out| write(arguments, out))
}

fn write(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { method, lag, source, truth, plot, .. } = arguments;
    ensure!(lag.is_none() || *method == Method::Stream, "--lag is for --method stream");
    let file = ModelFile::read_before(&arguments.model, &arguments.log)?;
    let spec = file.one(arguments.class.as_deref())?;
    let columns = Columns {
        observed: spec.emission.columns(),
        label: truth.as_deref(),
        sequence: source.sequence.as_deref(),
        class: None,
        spellings: [&spec.states, &[]],
        left_right: crate::train::is_left_right(spec),
    };
    let row_by_row = matches!(method, Method::Filter | Method::Stream);
    let table = source.open(&arguments.log, &columns.names(), row_by_row)?;
    let rows = Rows::new(table, columns, Observed::of(&spec.emission))?;
    let options = Options {
        method: *method,
        lag: lag.map_or(DEFAULT_LAG, |lag| lag as usize),
        truth: truth.is_some(),
        plot: plot.is_some(),
        surprise: arguments.surprise,
        fixed_point: arguments.fixed_point,
    };
    match (decode(spec, rows, options, out)?, plot) {
        (Some(svg), Some(path)) => replace_file(path, &svg),
        _ => Ok(()),
    }
}

/// Writes a state for each row. Returns the plot, if one is wanted.
pub fn decode(
    spec: &Spec,
    mut rows: Rows,
    options: Options,
    out: &mut dyn Write,
) -> Result<Option<String>> {
    let arena = Bump::new();
    let arithmetic = Arithmetic::of(options.fixed_point);
    let compiled = Compiled::all(std::slice::from_ref(spec), arithmetic, &arena)?;
    ensure!(
        !options.fixed_point || options.method != Method::Posterior,
        "posteriors have no fixed-point form: choose another --method"
    );
    let filter = compiled.filter();
    if matches!(options.method, Method::Viterbi | Method::Posterior) {
        let mut log = Log::default();
        log.is_decoded = true;
        log.append(rows, None, &mut |_, _| false)?;
        let mut sink = Sink::new(spec, options, filter, (out, false))?;
        sink.wild.see(&log.values, false);
        batch(&compiled, &log, &mut sink)?;
        if let Some(plot) = &mut sink.plot {
            plot.values = log.values;
        }
        return sink.finish(&log.labels);
    }
    let mut sink = Sink::new(spec, options, filter, (out, rows.table.account.live))?;
    match options.method {
        Method::Filter => follow(&compiled, &mut rows, &mut sink)?,
        _ => stream(&compiled, &mut rows, &mut sink)?,
    }
    sink.finish(&rows.labels)
}

fn batch(compiled: &Compiled, log: &Log, sink: &mut Sink) -> Result<()> {
    let states = compiled.states();
    log.sequences.iter().try_for_each(|sequence| check_cells(log, sequence, states))?;
    for sequence in &log.sequences {
        let (rows, observations) = (&sequence.rows, compiled.encode_sequence(log, sequence)?);
        let refused = |error| compiled.locate(log, sequence, error);
        let (path, posteriors) = match sink.options.method {
            Method::Viterbi => (compiled.viterbi(&observations).map_err(refused)?, Vec::new()),
            _ => (Vec::new(), compiled.posteriors(&observations).map_err(refused)?),
        };
        for (step, row) in log.observations(rows).enumerate() {
            let truth = log.row_labels.get(rows.start + step).copied().flatten().map(usize::from);
            sink.see(row, step == 0, truth).map_err(refused)?;
            let own = posteriors.get(step * states..(step + 1) * states).unwrap_or_default();
            sink.row(path.get(step).map_or_else(|| likeliest(own), |&state| state.into()), own)?;
        }
    }
    Ok(())
}

/// Moves to the next row, and takes note of it.
fn advance(compiled: &Compiled, rows: &mut Rows, sink: &mut Sink) -> Result<bool> {
    let more = rows.advance()?;
    if more {
        sink.wild.see(&rows.values, rows.table.account.live);
        sink.plot.iter_mut().for_each(|plot| plot.values.extend(&rows.values));
        let seen = sink.see(rows.observation(), rows.starts_sequence, rows.label);
        seen.map_err(|error| rows.table.fault(&rows.columns, compiled.explain(error)))?;
    }
    Ok(more)
}

fn follow(compiled: &Compiled, rows: &mut Rows, sink: &mut Sink) -> Result<()> {
    let mut belief = vec![0.0; compiled.states()];
    while advance(compiled, rows, sink)? {
        sink.filter.iter_mut().try_for_each(|filter| filter.belief(&mut belief))?;
        sink.row(likeliest(&belief), &belief)?;
    }
    Ok(())
}

fn stream(compiled: &Compiled, rows: &mut Rows, sink: &mut Sink) -> Result<()> {
    let mut decoder = compiled.decoder(sink.options.lag);
    let (mut decided, mut forced, mut breaks) = (Vec::<Decision>::new(), 0, 0);
    let mut more = true;
    while more {
        more = advance(compiled, rows, sink)?;
        if !more || rows.starts_sequence {
            decoder.finish(&mut decided)?;
        }
        if more {
            let pushed = decoder.push(rows.observation(), &mut decided);
            pushed.map_err(|error| rows.table.fault(&rows.columns, compiled.explain(error)))?;
        }
        for decision in decided.drain(..) {
            (forced, breaks) =
                (forced + usize::from(decision.forced), breaks + usize::from(decision.after_break));
            sink.row(decision.state.into(), &[])?;
        }
    }
    if forced > 0 {
        tell(format_args!(
            "The lag forced {}, with {} in the path.",
            count(forced, "decision"),
            count(breaks, "break")
        ));
    }
    Ok(())
}
