//! `uhmm decode`.

use crate::figures::Figures;
use crate::input::{Reading, Recorded};
use crate::job::{Files, Job, Outcome};
use crate::output::Destination;
use crate::plot::states::{Legend, Plot};
use crate::report::Report;
use crate::sheet::Sheet;
use anyhow::{Result, ensure};
use std::{io::Write, iter::repeat, path::PathBuf};
use uhmm_logs::{Columns, Input, Log, Recording};
use uhmm_trainer::decode::{
    self, Accuracy, DEFAULT_LAG, Decided, Decoded, decode_into, decode_rows,
};
use uhmm_trainer::model::Spec;
use uhmm_trainer::{Finding, Labels, ModelFile, RowSource, Sink};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    /// The most probable path
    Viterbi,
    /// The most probable state at each row, given the whole sequence
    Posterior,
    /// The most probable state at each row, given the rows so far, as the exported filter gives it
    Filter,
    /// Viterbi with a delay of at most --lag, as the exported decoder gives it
    Stream,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The model file, from `uhmm train`
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The logs, or - for standard input. Each starts a new sequence
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    figures: Figures,
    /// Draw the signal with the decoded states and the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// The arguments that name no file.
#[derive(clap::Args)]
pub struct Choices {
    #[command(flatten)]
    reading: Reading,
    /// How to choose the states. filter and stream can follow a live pipe
    #[arg(long, default_value = "viterbi")]
    method: Method,
    /// The longest delay of --method stream, in steps. A step is one row, or one block if the model has blocks [default: 64]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=uhmm::MAX_LAG as i64))]
    lag: Option<u32>,
    /// Report accuracy and a confusion matrix against the true states in this column
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
    /// Add a column of anomaly scores: -ln p(row | earlier rows), in nats
    #[arg(long)]
    surprise: bool,
    /// Give the answers of a model that is exported with --fixed-point
    #[arg(long)]
    fixed_point: bool,
    /// For a bank: the class whose model to decode with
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
}

/// Where each decided row goes.
struct Output<'a> {
    spec: &'a Spec,
    labels: Vec<String>,
    sheet: &'a mut dyn Sheet,
    /// The name of the log, if rows have that.
    log: Option<String>,
    plot: Option<Plot>,
    /// The answers so far, if the file's rows are not the steps in their order.
    kept: Option<Decoded>,
}

impl<'a> Output<'a> {
    fn new(
        spec: &'a Spec,
        Options { decoding, names_logs, plot }: Options,
        sheet: &'a mut dyn Sheet,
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
        sheet.begin(&Vec::from_iter(header.iter().map(String::as_str)), live)?;
        Ok(Self { spec, labels, sheet, log: None, plot: plot.then(Plot::default), kept: None })
    }

    /// Writes some of the rows.
    fn write(&mut self, rows: Decided, mut steps: impl Iterator<Item = usize>) -> Result<()> {
        let Self { sheet, labels, log, .. } = self;
        let width = rows.probabilities.len() / rows.states.len();
        Ok(steps.try_for_each(|step| {
            sheet.choice(labels, rows.states[step])?;
            let probabilities = rows.probabilities[step * width..][..width].iter();
            probabilities.chain(rows.surprises.get(step)).try_for_each(|&own| sheet.number(own))?;
            log.iter().try_for_each(|name| sheet.text(name))?;
            sheet.end_row()
        })?)
    }

    /// Writes the answers that were kept for these steps.
    fn write_kept(&mut self, steps: &[usize]) -> Result<()> {
        let Some(Decoded { states, probabilities, surprises, .. }) = self.kept.take() else {
            return Ok(());
        };
        let (states, probabilities, surprises) = (&states, &probabilities, &surprises);
        self.write(Decided { states, probabilities, surprises, labels: &[] }, steps.iter().copied())
    }
}

impl Sink<Decided<'_>> for Output<'_> {
    fn take(&mut self, rows: Decided) -> Result<()> {
        if let Some(plot) = &mut self.plot {
            let labels = rows.labels.iter().map(|label| label.map(|own| own as u16));
            plot.states.extend(rows.states.iter().copied().zip(labels.chain(repeat(None))));
            plot.scores.extend(rows.surprises);
        }
        let has_only_states =
            rows.probabilities.is_empty() && rows.surprises.is_empty() && self.log.is_none();
        match &mut self.kept {
            Some(kept) => kept.take(rows),
            None if has_only_states => Ok(self.sheet.choices(&self.labels, rows.states)?),
            None => self.write(rows, 0..rows.states.len()),
        }
    }

    fn tell(&mut self, finding: Finding) {
        self.sheet.tell(finding);
    }
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, logs, choices, destination, figures, plot } = arguments;
    Files { model, logs, destination, figures, plot: plot.as_deref() }.run(choices, out)
}

impl Job for Choices {
    fn answer(
        &self,
        file: &ModelFile,
        logs: &[Recording],
        plots: bool,
        sheet: &mut dyn Sheet,
    ) -> Result<Outcome> {
        let &Self { lag, ref truth, surprise, fixed_point, .. } = self;
        ensure!(lag.is_none() || self.method == Method::Stream, "--lag is for --method stream");
        let method = match self.method {
            Method::Viterbi => decode::Method::Viterbi,
            Method::Posterior => decode::Method::Posterior,
            Method::Filter => decode::Method::Filter,
            Method::Stream => {
                decode::Method::Stream { lag: lag.map_or(DEFAULT_LAG, |lag| lag as usize) }
            }
        };
        let source = self.reading.source();
        let spec = file.one(self.class.as_deref())?;
        let names = spec.label_names();
        let columns = Columns {
            observed: spec.reads().columns(),
            label: truth.as_deref(),
            sequence: source.sequence.as_deref(),
            class: None,
            spellings: [&names, &[]],
            left_right: spec.is_left_right(),
            is_spotted: false,
        };
        let open =
            |log: &Recording| log.open(&source, columns, spec.reads(), method.is_row_by_row());
        let decoding = decode::Options { method, surprise, fixed_point };
        let options = Options { decoding, names_logs: logs.len() > 1, plot: plots };
        let Totals { accuracy, labels, svg } = decode(spec, logs.iter().map(open), options, sheet)?;
        let figures = truth.is_some().then(|| {
            let report = Report::new(&accuracy.states, &labels, &names);
            report.tell("row");
            Report::new(&accuracy.unsmoothed, &labels, &names).tell_before_smoothing();
            report.figures()
        });
        Ok(Outcome { figures, svg })
    }
}

/// What decoding gathers over all the logs.
#[derive(Default)]
pub struct Totals {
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
        totals: &mut Totals,
    ) -> Result<()> {
        let (accuracy, values);
        match self {
            Self::RowByRow(mut rows) => {
                accuracy = decode_rows(output.spec, &mut *rows, options, output)
                    .map_err(|error| rows.locate(error))?;
                (values, totals.labels) = (rows.values.unwrap_or_default(), rows.rows.labels);
            }
            Self::Whole(log) => {
                output.kept = (!log.order.is_empty()).then(Decoded::default);
                accuracy = decode_into(output.spec, &log.data, options, output)
                    .map_err(|error| log.places.locate(error))?;
                output.write_kept(&log.order)?;
                (values, totals.labels) = (log.data.values, log.data.labels);
            }
        }
        output.plot.iter_mut().for_each(|plot| plot.values.extend(&values));
        totals.accuracy.states.merge(accuracy.states);
        totals.accuracy.unsmoothed.merge(accuracy.unsmoothed);
        Ok(output.sheet.flush()?)
    }
}

/// Writes a state for each row of each log. Nothing is written until the first has been loaded.
pub fn decode(
    spec: &Spec,
    inputs: impl Iterator<Item = Result<Input>>,
    options: Options,
    sheet: &mut dyn Sheet,
) -> Result<Totals> {
    options.decoding.check(spec)?;
    let (mut totals, mut sheet, mut output) = (Totals::default(), Some(sheet), None);
    for input in inputs {
        let input = input?;
        let name = input.rows.table.name.clone();
        let log = Loaded::new(input, std::mem::take(&mut totals.labels), options)?;
        if let Some(sheet) = sheet.take() {
            output = Some(Output::new(spec, options, sheet, log.is_live())?);
        }
        let output = output.as_mut().expect("the first log has made it");
        output.log = options.names_logs.then_some(name);
        log.decode(options.decoding, output, &mut totals)?;
    }
    if let Some(plot) = output.and_then(|output| output.plot) {
        let (names, labels) = (&spec.label_names(), &totals.labels);
        let meanings = &totals.accuracy.states.meanings(labels, names).labels;
        let legend = Legend { names, labels, meanings, given: "decoded" };
        totals.svg = Some(plot.draw(spec.reads(), legend, plot.surprise(spec))?);
    }
    Ok(totals)
}
