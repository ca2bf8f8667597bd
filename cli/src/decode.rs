//! `uhmm decode`.

use crate::accuracy::Confusions;
use crate::compiled::{Compiled, check_cells, with_input};
use crate::input::{Columns, Log, Observed, Rows, Source};
use crate::model_file::{ModelFile, Spec};
use crate::output::{Csv, Destination, count, replace_file, tell};
use crate::plot::states::Plot;
use crate::wild::Wild;
use anyhow::{Result, ensure};
use bumpalo::Bump;
use std::io::{self, Write};
use std::{collections::VecDeque, path::PathBuf};
use uhmm::Decision;
use uhmm::raw::{DecoderView, FilterView, sizes};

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
    /// Draw the signal with the decoded states and the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// The model of a bank to decode with
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
}

/// Where each decided row goes.
struct Sink<'a> {
    spec: &'a Spec,
    csv: Csv<'a>,
    confusions: Confusions,
    wild: Wild<'a>,
    plot: Option<Plot>,
}

impl<'a> Sink<'a> {
    fn new(
        spec: &'a Spec,
        options: Options,
        out: &'a mut dyn Write,
        live: bool,
    ) -> io::Result<Self> {
        let is_shown = |_: &_| matches!(options.method, Method::Posterior | Method::Filter);
        let columns = spec.states.iter().filter(is_shown).map(|name| format!("p_{name}"));
        let header: Vec<String> = ["state".to_owned()].into_iter().chain(columns).collect();
        let plot = options.plot.then(Plot::default);
        let mut csv = Csv::new(out, &header, live)?;
        csv.outlast_reader(options.plot);
        let wild = Wild::new(&spec.emission);
        Ok(Self { spec, csv, confusions: Confusions::default(), wild, plot })
    }

    fn row(&mut self, state: usize, probabilities: &[f32], truth: Option<usize>) -> io::Result<()> {
        self.confusions.add(truth, Some(state));
        if let Some(plot) = &mut self.plot {
            plot.states.push((state as u8, truth.map(|truth| truth as u16)));
        }
        self.csv.text(&self.spec.states[state])?;
        probabilities.iter().try_for_each(|&probability| self.csv.number(probability))?;
        self.csv.end_row()
    }

    fn likeliest(&mut self, probabilities: &[f32], truth: Option<usize>) -> io::Result<()> {
        let state = (0..probabilities.len()).reduce(|best, state| {
            if probabilities[state] > probabilities[best] { state } else { best }
        });
        self.row(state.unwrap_or(0), probabilities, truth)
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
    let compiled = Compiled::new(spec, &arena)?;
    let (mut sink, labels) = if matches!(options.method, Method::Viterbi | Method::Posterior) {
        let mut log = Log::default();
        log.is_decoded = true;
        log.append(rows, None, &mut |_, _| false)?;
        let mut sink = Sink::new(spec, options, out, false)?;
        sink.wild.see(&log.values, false);
        batch(&compiled, &log, options.method, &mut sink)?;
        if let Some(plot) = &mut sink.plot {
            plot.values = log.values;
        }
        (sink, log.labels)
    } else {
        let mut sink = Sink::new(spec, options, out, rows.table.account.live)?;
        match options.method {
            Method::Filter => filter(&compiled, &mut rows, &mut sink)?,
            _ => stream(&compiled, &mut rows, options.lag, &mut sink)?,
        }
        (sink, rows.labels)
    };
    sink.csv.finish()?;
    sink.wild.report();
    if options.truth {
        sink.confusions.report(&labels, &spec.states, "row");
    }
    let meanings = sink.confusions.meanings(&labels, &spec.states).0;
    sink.plot.map(|plot| plot.draw(spec, &labels, &meanings)).transpose()
}

fn batch(compiled: &Compiled, log: &Log, method: Method, sink: &mut Sink) -> Result<()> {
    let states = compiled.states();
    log.sequences.iter().try_for_each(|sequence| check_cells(log, sequence, states))?;
    for sequence in &log.sequences {
        let (rows, observations) = (&sequence.rows, compiled.encode_sequence(log, sequence)?);
        let refused = |error| compiled.locate(log, sequence, error);
        let truths =
            rows.clone().map(|row| log.row_labels.get(row).copied().flatten().map(usize::from));
        if method == Method::Viterbi {
            let path = compiled.viterbi(&observations).map_err(refused)?;
            for (state, truth) in path.into_iter().zip(truths) {
                sink.row(state.into(), &[], truth)?;
            }
        } else {
            let posteriors = compiled.posteriors(&observations).map_err(refused)?;
            for (row, truth) in posteriors.chunks(states).zip(truths) {
                sink.likeliest(row, truth)?;
            }
        }
    }
    Ok(())
}

/// Moves to the next row, and takes note of its values.
fn advance(rows: &mut Rows, sink: &mut Sink) -> Result<bool> {
    let more = rows.advance()?;
    if more {
        sink.wild.see(&rows.values, rows.table.account.live);
        sink.plot.iter_mut().for_each(|plot| plot.values.extend(&rows.values));
    }
    Ok(more)
}

fn filter(compiled: &Compiled, rows: &mut Rows, sink: &mut Sink) -> Result<()> {
    let (chain, states) = (&compiled.model.chain, compiled.states());
    let (mut memory, mut row) = (vec![0.0; 5 * states], vec![0.0; states]);
    let mut filter = FilterView::new(states, &mut memory)?;
    while advance(rows, sink)? {
        if rows.starts_sequence {
            filter.reset();
        }
        with_input!(compiled, rows.observation(), |emission, input| filter
            .push((chain, &emission), input))
        .map_err(|error| rows.table.fault(&rows.columns, compiled.explain(error)))?;
        filter.belief(chain, &mut row)?;
        sink.likeliest(&row, rows.label)?;
    }
    Ok(())
}

fn stream(compiled: &Compiled, rows: &mut Rows, lag: usize, sink: &mut Sink) -> Result<()> {
    let states = compiled.states();
    let (mut floats, mut bytes) =
        (vec![0.0; 6 * states], vec![0; states + sizes::ring_bytes(states, lag)]);
    let mut decoder = DecoderView::new(compiled.model.logs, lag, &mut floats, &mut bytes)?;
    let (mut decided, mut truths, mut forced, mut breaks) =
        (Vec::<Decision>::new(), VecDeque::new(), 0, 0);
    let mut more = true;
    while more {
        more = advance(rows, sink)?;
        if !more || rows.starts_sequence {
            decoder.flush(|decision| decided.push(decision));
            decoder.reset();
        }
        if more {
            let pushed = with_input!(compiled, rows.observation(), |emission, input| {
                decoder.push(&emission, input, |decision| decided.push(decision))
            });
            pushed.map_err(|error| rows.table.fault(&rows.columns, compiled.explain(error)))?;
            truths.push_back(rows.label);
        }
        for decision in decided.drain(..) {
            (forced, breaks) =
                (forced + usize::from(decision.forced), breaks + usize::from(decision.after_break));
            sink.row(decision.state.into(), &[], truths.pop_front().flatten())?;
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
