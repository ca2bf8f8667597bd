//! `uhmm score`.

use crate::figures::Figures;
use crate::input::{Reading, read_model_before};
use crate::output::{Csv, Destination, tell};
use crate::report::Report;
use anyhow::{Result, ensure};
use std::{io::Write, path::PathBuf};
use uhmm_logs::{Columns, Log, Observed, Rows, Timeline, class_of};
use uhmm_trainer::score::{Options, Scored, score};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The logs, or - for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    destination: Destination,
    /// A column of true classes, to report a bank's accuracy and confusions against
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
    /// As --truth, with each log's class from its file's name, up to the first dot
    #[arg(long, group = "truths")]
    truth_from_name: bool,
    #[command(flatten)]
    figures: Figures,
    /// Add a column for a bank: how far the best class is ahead of the next, in nats
    #[arg(long)]
    margin: bool,
    /// Leave a bank's class empty for a sequence that fits none
    #[arg(long)]
    reject: bool,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let inputs =
        Vec::from_iter(arguments.logs.iter().chain([&arguments.model]).map(|path| &**path));
    arguments.figures.check(&inputs, &arguments.destination, None)?;
    arguments.destination.write(&inputs, out, |out| write(arguments, out))
}

fn write(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let (Arguments { logs, truth_from_name, .. }, source) = (arguments, arguments.reading.source());
    let file = read_model_before(&arguments.model, &logs[logs.len() - 1])?;
    let has_truth = arguments.truth.is_some() || *truth_from_name;
    ensure!(
        file.is_bank() || (!has_truth && !arguments.margin),
        "--truth and --margin compare a bank's classes, and this is one model. To check its states, use `uhmm decode --truth`"
    );
    let options = Options { reject: arguments.reject };
    options.check(&file)?;
    let columns = Columns {
        observed: file.reads().columns(),
        label: None,
        sequence: source.sequence.as_deref(),
        class: arguments.truth.as_deref(),
        spellings: [&[], &file.classes],
        left_right: file.models[0].is_left_right(),
    };
    let mut log = Log::default();
    for path in logs {
        let class = truth_from_name.then(|| class_of(path)).transpose()?;
        let mut table = source.open(path, &columns.names(), false)?;
        let timeline = Timeline::find(&mut table, columns)?;
        let rows = Rows::new(table, columns, Observed::of(file.reads()))?;
        log.append(rows, class.as_deref(), timeline)?;
    }

    let Log { data, places, .. } = log;
    let Scored { picks, confusions, findings } =
        score(&file, &data, options).map_err(|error| places.locate(error))?;

    let header = ["sequence", "log_likelihood", "class", "margin"];
    let mut csv = Csv::new(
        out,
        &header[..2 + usize::from(file.is_bank()) + usize::from(arguments.margin)],
        false,
    )?;
    csv.outlast_reader(arguments.figures.are_wanted());
    for (sequence, pick) in data.sequences.iter().zip(picks) {
        let class = pick.filter(|pick| pick.fits).map(|pick| pick.index);
        csv.text(&match places.file_of(sequence.rows.start) {
            _ if logs.len() == 1 => sequence.name.clone(),
            path if data.sequences.len() == logs.len() && source.sequence.is_none() => path.into(),
            path => format!("{path}:{}", sequence.name),
        })?;
        csv.number(pick.map_or(f32::NEG_INFINITY, |pick| pick.log_likelihood))?;
        if file.is_bank() {
            csv.text(class.map_or("", |class| &file.classes[class]))?;
        }
        if arguments.margin {
            csv.number(pick.map_or(0.0, |pick| pick.margin))?;
        }
        csv.end_row()?;
    }
    csv.finish()?;
    findings.iter().for_each(|finding| tell(places.describe(finding)));
    if has_truth {
        let report = Report::new(&confusions, &data.classes, &file.classes);
        report.tell("sequence");
        arguments.figures.write(&report.figures())?;
    }
    Ok(())
}
