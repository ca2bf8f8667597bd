//! `uhmm decode`.

use crate::input::{Reading, Recorded, read_model_before};
use crate::output::{Csv, Destination, replace_file};
use crate::plot::states::Plot;
use crate::report::Report;
use anyhow::{Result, ensure};
use std::{io::Write, path::PathBuf};
use uhmm_logs::{Columns, Log, Observed, Rows, Timeline};
use uhmm_trainer::decode::{self, DEFAULT_LAG, Decided, Decoded, decode_into, decode_rows};
use uhmm_trainer::model::Spec;
use uhmm_trainer::{Finding, RowSource, Sink};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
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
    reading: Reading,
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

/// How to decode, and what to show of it.
#[derive(Clone, Copy)]
pub struct Options {
    pub decoding: decode::Options,
    /// Whether to report accuracy against the rows' labels.
    pub truth: bool,
    pub plot: bool,
}

/// Where each decided row goes.
struct Output<'a> {
    spec: &'a Spec,
    csv: Csv<'a>,
    plot: Option<Plot>,
    /// The answers so far, if the file's rows are not the steps in their order.
    kept: Option<Decoded>,
}

impl<'a> Output<'a> {
    fn new(
        spec: &'a Spec,
        Options { decoding, plot, .. }: Options,
        out: &'a mut dyn Write,
        live: bool,
    ) -> Result<Self> {
        let shown = spec.states.iter().filter(|_| decoding.method.has_probabilities());
        let mut header = vec!["state".to_owned()];
        header.extend(
            shown
                .map(|name| format!("p_{name}"))
                .chain(decoding.surprise.then(|| "surprise".into())),
        );
        let mut csv = Csv::new(out, header, live)?;
        csv.outlast_reader(plot);
        Ok(Self { spec, csv, plot: plot.then(Plot::default), kept: None })
    }

    fn write(&mut self, state: u8, probabilities: &[f32], surprise: Option<f32>) -> Result<()> {
        self.csv.text(&self.spec.states[usize::from(state)])?;
        probabilities.iter().chain(&surprise).try_for_each(|&number| self.csv.number(number))?;
        Ok(self.csv.end_row()?)
    }

    /// Writes the answers that were kept for these steps.
    fn write_kept(&mut self, steps: &[usize]) -> Result<()> {
        let Some(Decoded { states, probabilities, surprises, .. }) = self.kept.take() else {
            return Ok(());
        };
        let width = probabilities.len() / states.len();
        steps.iter().try_for_each(|&step| {
            self.write(
                states[step],
                &probabilities[step * width..][..width],
                surprises.get(step).copied(),
            )
        })
    }
}

impl Sink<Decided<'_>> for Output<'_> {
    fn take(&mut self, row: Decided) -> Result<()> {
        if let Some(plot) = &mut self.plot {
            plot.states.push((row.state, row.label.map(|label| label as u16)));
            plot.surprises.extend(row.surprise);
        }
        match &mut self.kept {
            Some(kept) => kept.take(row),
            None => self.write(row.state, row.probabilities, row.surprise),
        }
    }

    fn tell(&mut self, finding: Finding) {
        self.csv.tell(finding);
    }
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, log, destination, plot, .. } = arguments;
    let inputs = [model.as_path(), log];
    destination.check_plot(plot.as_deref(), &inputs)?;
    destination.write(&inputs, out, |out| write(arguments, out))
}

fn write(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { lag, truth, plot, surprise, fixed_point, .. } = arguments;
    ensure!(lag.is_none() || arguments.method == Method::Stream, "--lag is for --method stream");
    let method = match arguments.method {
        Method::Viterbi => decode::Method::Viterbi,
        Method::Posterior => decode::Method::Posterior,
        Method::Filter => decode::Method::Filter,
        Method::Stream => {
            decode::Method::Stream { lag: lag.map_or(DEFAULT_LAG, |lag| lag as usize) }
        }
    };
    let (file, source) =
        (read_model_before(&arguments.model, &arguments.log)?, arguments.reading.source());
    let spec = file.one(arguments.class.as_deref())?;
    let columns = Columns {
        observed: spec.emission.columns(),
        label: truth.as_deref(),
        sequence: source.sequence.as_deref(),
        class: None,
        spellings: [&spec.states, &[]],
        left_right: spec.is_left_right(),
    };
    let mut table = source.open(&arguments.log, &columns.names(), method.is_row_by_row())?;
    let timeline = Timeline::find(&mut table, columns)?;
    let rows = Rows::new(table, columns, Observed::of(&spec.emission))?;
    let decoding = decode::Options { method, surprise: *surprise, fixed_point: *fixed_point };
    let options = Options { decoding, truth: truth.is_some(), plot: plot.is_some() };
    match (decode(spec, rows, timeline, options, out)?, plot) {
        (Some(svg), Some(path)) => replace_file(path, &svg),
        _ => Ok(()),
    }
}

/// Writes a state for each row. Returns the plot, if one is wanted.
pub fn decode(
    spec: &Spec,
    rows: Rows,
    timeline: Timeline,
    options: Options,
    out: &mut dyn Write,
) -> Result<Option<String>> {
    options.decoding.check(spec)?;
    let (mut output, accuracy, values, labels);
    if options.decoding.method.is_row_by_row() && timeline.is_plain() {
        output = Output::new(spec, options, out, rows.is_live())?;
        let mut rows = Recorded { rows, values: options.plot.then(Vec::new) };
        accuracy = decode_rows(spec, &mut rows, options.decoding, &mut output)
            .map_err(|error| rows.locate(error))?;
        (values, labels) = (rows.values.unwrap_or_default(), rows.rows.labels);
    } else {
        let mut log = Log { is_decoded: true, ..Log::default() };
        log.append(rows, None, timeline)?;
        output = Output::new(spec, options, out, false)?;
        output.kept = (!log.order.is_empty()).then(Decoded::default);
        accuracy = decode_into(spec, &log.data, options.decoding, &mut output)
            .map_err(|error| log.places.locate(error))?;
        output.write_kept(&log.order)?;
        (values, labels) = (log.data.values, log.data.labels);
    }
    output.csv.finish()?;
    if options.truth {
        Report::new(&accuracy.states, &labels, &spec.states).tell("row");
        Report::new(&accuracy.unsmoothed, &labels, &spec.states).tell_before_smoothing();
    }
    let meanings = accuracy.states.meanings(&labels, &spec.states).labels;
    output.plot.map(|plot| Plot { values, ..plot }.draw(spec, &labels, &meanings)).transpose()
}
