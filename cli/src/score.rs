//! `uhmm score`.

use crate::figures::Figures;
use crate::input::Reading;
use crate::job::{Files, Job, Outcome};
use crate::output::{Destination, warn};
use crate::report::Report;
use crate::sheet::Sheet;
use anyhow::{Result, ensure};
use std::{io::Write, path::PathBuf};
use uhmm_logs::{Columns, Input, Log, Recording};
use uhmm_trainer::ModelFile;
use uhmm_trainer::score::{Options, Scored, score};

#[derive(clap::Args)]
pub struct Arguments {
    /// The model file, from `uhmm train`
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The logs, or - for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    figures: Figures,
}

/// The arguments that name no file.
#[derive(clap::Args)]
pub struct Choices {
    #[command(flatten)]
    reading: Reading,
    /// For a bank: report accuracy and a confusion matrix against the true classes in this column
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
    /// As --truth, but each log's class is its file name, up to the first dot
    #[arg(long, group = "truths")]
    truth_from_name: bool,
    /// For a bank: add a column with the best class's lead in log-likelihood over the next, in nats
    #[arg(long)]
    margin: bool,
    /// For a bank: leave the class empty if a sequence resembles none of them
    #[arg(long)]
    reject: bool,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, logs, choices, destination, figures } = arguments;
    Files { model, logs, destination, figures, plot: None }.run(choices, out)
}

impl Job for Choices {
    fn answer(
        &self,
        file: &ModelFile,
        logs: &[Recording],
        _: bool,
        sheet: &mut dyn Sheet,
    ) -> Result<Outcome> {
        let source = self.reading.source();
        let has_truth = self.truth.is_some() || self.truth_from_name;
        ensure!(
            file.is_bank() || (!has_truth && !self.margin),
            "--truth and --margin compare a bank's classes, and this is one model. To check its states, use `uhmm decode --truth`"
        );
        let options = Options { reject: self.reject };
        options.check(file)?;
        let columns = Columns {
            observed: file.reads().columns(),
            label: None,
            sequence: source.sequence.as_deref(),
            class: self.truth.as_deref(),
            spellings: [&[], &file.classes],
            left_right: file.models[0].is_left_right(),
            is_spotted: false,
        };
        let mut log = Log::default();
        for recording in logs {
            let class = self.truth_from_name.then(|| recording.class()).transpose()?;
            let Input { rows, timeline } = recording.open(&source, columns, file.reads(), false)?;
            log.append(rows, class.as_deref(), timeline)?;
        }

        let Log { data, places, .. } = log;
        let Scored { picks, confusions, findings } =
            score(file, &data, options).map_err(|error| places.locate(error))?;

        let header = ["sequence", "log_likelihood", "class", "margin"];
        let width = 2 + usize::from(file.is_bank()) + usize::from(self.margin);
        sheet.begin(&header[..width], false)?;
        for (sequence, pick) in data.sequences.iter().zip(picks) {
            let class = pick.filter(|pick| pick.fits).map(|pick| pick.index);
            sheet.text(&match places.file_of(sequence.rows.start) {
                _ if logs.len() == 1 => sequence.name.clone(),
                path if data.sequences.len() == logs.len() && source.sequence.is_none() => {
                    path.into()
                }
                path => format!("{path}:{}", sequence.name),
            })?;
            sheet.number(pick.map_or(f32::NEG_INFINITY, |pick| pick.log_likelihood))?;
            if file.is_bank() {
                sheet.text(class.map_or("", |class| &file.classes[class]))?;
            }
            if self.margin {
                sheet.number(pick.map_or(0.0, |pick| pick.margin))?;
            }
            sheet.end_row()?;
        }
        sheet.flush()?;
        findings.iter().for_each(|finding| warn(places.describe(finding)));
        let figures = has_truth.then(|| {
            let report = Report::new(&confusions, &data.classes, &file.classes);
            report.tell("sequence");
            report.figures()
        });
        Ok(Outcome { figures, svg: None })
    }
}
