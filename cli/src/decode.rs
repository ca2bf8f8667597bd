//! `uhmm decode`.

use crate::figures::Figures;
use crate::input::{Reading, Recorded, read_model_before};
use crate::output::{Csv, Destination, replace_file};
use crate::plot::states::{Legend, Plot};
use crate::report::Report;
use anyhow::{Result, ensure};
use std::{io::Write, path::PathBuf};
use uhmm_logs::{Columns, Log, Observed, Rows, Timeline};
use uhmm_trainer::decode::{
    self, Accuracy, DEFAULT_LAG, Decided, Decoded, decode_into, decode_rows,
};
use uhmm_trainer::model::Spec;
use uhmm_trainer::{Finding, Labels, RowSource, Sink};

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
    /// The logs, or - for standard input. Each starts a new sequence
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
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
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
    #[command(flatten)]
    figures: Figures,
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
    /// Whether each row names its log.
    pub names_logs: bool,
    pub plot: bool,
    /// Whether there is more to do once nobody reads the rows.
    pub outlasts_reader: bool,
}

/// Where each decided row goes.
struct Output<'a> {
    spec: &'a Spec,
    labels: Vec<String>,
    csv: Csv<'a>,
    /// The name of the log, if rows have that.
    log: Option<String>,
    plot: Option<Plot>,
    /// The answers so far, if the file's rows are not the steps in their order.
    kept: Option<Decoded>,
}

impl<'a> Output<'a> {
    fn new(
        spec: &'a Spec,
        Options { decoding, names_logs, plot, outlasts_reader }: Options,
        out: &'a mut dyn Write,
        live: bool,
    ) -> Result<Self> {
        let labels = spec.label_names();
        let shown = labels.iter().filter(|_| decoding.method.has_probabilities());
        let mut header = vec!["state".to_owned()];
        header.extend(
            shown
                .map(|name| format!("p_{name}"))
                .chain(decoding.surprise.then(|| "surprise".into()))
                .chain(names_logs.then(|| "log".into())),
        );
        let mut csv = Csv::new(out, header, live)?;
        csv.outlast_reader(outlasts_reader);
        Ok(Self { spec, labels, csv, log: None, plot: plot.then(Plot::default), kept: None })
    }

    fn write(&mut self, state: u8, probabilities: &[f32], surprise: Option<f32>) -> Result<()> {
        self.csv.text(&self.labels[usize::from(state)])?;
        probabilities.iter().chain(&surprise).try_for_each(|&number| self.csv.number(number))?;
        self.log.iter().try_for_each(|name| self.csv.text(name))?;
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
            plot.scores.extend(row.surprise);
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
    let Arguments { model, logs, destination, plot, figures, .. } = arguments;
    let inputs = Vec::from_iter(logs.iter().chain([model]).map(PathBuf::as_path));
    figures.check(&inputs, destination, plot.as_deref())?;
    destination.check_plot(plot.as_deref(), &inputs)?;
    destination.write(&inputs, out, |out| write(arguments, out))
}

fn write(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { logs, figures, lag, truth, plot, surprise, fixed_point, .. } = arguments;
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
        (read_model_before(&arguments.model, &logs[logs.len() - 1])?, arguments.reading.source());
    let spec = file.one(arguments.class.as_deref())?;
    let names = spec.label_names();
    let columns = Columns {
        observed: spec.reads().columns(),
        label: truth.as_deref(),
        sequence: source.sequence.as_deref(),
        class: None,
        spellings: [&names, &[]],
        left_right: spec.is_left_right(),
    };
    let open = |path: &PathBuf| {
        let mut table = source.open(path, &columns.names(), method.is_row_by_row())?;
        let timeline = Timeline::find(&mut table, columns)?;
        Ok(Input { rows: Rows::new(table, columns, Observed::of(spec.reads()))?, timeline })
    };
    let options = Options {
        decoding: decode::Options { method, surprise: *surprise, fixed_point: *fixed_point },
        names_logs: logs.len() > 1,
        plot: plot.is_some(),
        outlasts_reader: plot.is_some() || figures.are_wanted(),
    };
    let Outcome { accuracy, labels, svg } = decode(spec, logs.iter().map(open), options, out)?;
    if truth.is_some() {
        let report = Report::new(&accuracy.states, &labels, &names);
        report.tell("row");
        Report::new(&accuracy.unsmoothed, &labels, &names).tell_before_smoothing();
        figures.write(&report.figures())?;
    }
    svg.zip(plot.as_ref()).map_or(Ok(()), |(svg, path)| replace_file(path, &svg))
}

/// A log that has been opened.
pub struct Input {
    pub rows: Rows,
    pub timeline: Timeline,
}

/// What decoding leaves besides its rows.
#[derive(Default)]
pub struct Outcome {
    accuracy: Accuracy,
    labels: Labels,
    /// The plot, if one is wanted.
    pub svg: Option<String>,
}

/// A log, which is read whole unless it can be answered row by row.
enum Loaded {
    RowByRow(Box<Recorded>),
    Whole(Box<Log>),
}

impl Loaded {
    /// Its labels follow on from those of the logs before it.
    fn new(Input { mut rows, timeline }: Input, labels: Labels, options: Options) -> Result<Self> {
        if options.decoding.method.is_row_by_row() && timeline.is_plain() {
            rows.labels = labels;
            return Ok(Self::RowByRow(
                Recorded { rows, values: options.plot.then(Vec::new) }.into(),
            ));
        }
        let mut log = Log { is_decoded: true, ..Log::default() };
        log.data.labels = labels;
        log.append(rows, None, timeline).map(|()| Self::Whole(log.into()))
    }

    fn is_live(&self) -> bool {
        matches!(self, Self::RowByRow(rows) if rows.is_live())
    }

    fn decode(
        self,
        options: decode::Options,
        output: &mut Output,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (accuracy, values);
        match self {
            Self::RowByRow(mut rows) => {
                accuracy = decode_rows(output.spec, &mut *rows, options, output)
                    .map_err(|error| rows.locate(error))?;
                (values, outcome.labels) = (rows.values.unwrap_or_default(), rows.rows.labels);
            }
            Self::Whole(log) => {
                output.kept = (!log.order.is_empty()).then(Decoded::default);
                accuracy = decode_into(output.spec, &log.data, options, output)
                    .map_err(|error| log.places.locate(error))?;
                output.write_kept(&log.order)?;
                (values, outcome.labels) = (log.data.values, log.data.labels);
            }
        }
        output.plot.iter_mut().for_each(|plot| plot.values.extend(&values));
        outcome.accuracy.states.merge(accuracy.states);
        outcome.accuracy.unsmoothed.merge(accuracy.unsmoothed);
        Ok(output.csv.finish()?)
    }
}

/// Writes a state for each row of each log. Nothing is written until the first has been loaded.
pub fn decode(
    spec: &Spec,
    inputs: impl Iterator<Item = Result<Input>>,
    options: Options,
    out: &mut dyn Write,
) -> Result<Outcome> {
    options.decoding.check(spec)?;
    let (mut outcome, mut out, mut output) = (Outcome::default(), Some(out), None);
    for input in inputs {
        let input = input?;
        let name = input.rows.table.name.clone();
        let log = Loaded::new(input, std::mem::take(&mut outcome.labels), options)?;
        if let Some(out) = out.take() {
            output = Some(Output::new(spec, options, out, log.is_live())?);
        }
        let output = output.as_mut().expect("the first log has made it");
        output.log = options.names_logs.then_some(name);
        log.decode(options.decoding, output, &mut outcome)?;
    }
    if let Some(plot) = output.and_then(|output| output.plot) {
        let (names, labels) = (&spec.label_names(), &outcome.labels);
        let meanings = &outcome.accuracy.states.meanings(labels, names).labels;
        let legend = Legend { names, labels, meanings, given: "decoded" };
        outcome.svg = Some(plot.draw(spec.reads(), legend, plot.surprise(spec))?);
    }
    Ok(outcome)
}
