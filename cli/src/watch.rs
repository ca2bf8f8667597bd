//! `uhmm watch`.

use crate::figures::{Figures, of_tally};
use crate::input::{Fed, Reading, feed};
use crate::job::{Files, Job, Outcome};
use crate::output::{Destination, tell};
use crate::plot::states::{Legend, Plot, Score};
use crate::sheet::Sheet;
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::{io::Write, path::PathBuf};
use uhmm::Alarm;
use uhmm_logs::{Columns, Recording};
use uhmm_trainer::model::Spec;
use uhmm_trainer::text::{count, percent};
use uhmm_trainer::watch::{Catches, HEALTHY, Options, Watched, watch_rows};
use uhmm_trainer::{Finding, Labels, ModelFile, RowSource, Sink};

/// A plot shows scores up to this.
const MOST_SHOWN: f64 = 3.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// The model file, from `uhmm train`
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The log, or - for standard input
    log: PathBuf,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    figures: Figures,
    /// Draw the readings, the score and the alarms
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// The arguments that name no file.
#[derive(clap::Args)]
pub struct Choices {
    #[command(flatten)]
    reading: Reading,
    /// Give the answers of a monitor that is exported with --fixed-point
    #[arg(long)]
    fixed_point: bool,
    /// Report caught faults and false alarms against this column. A row is healthy if it has an empty cell, 0, false, no, none, ok, good, normal or healthy
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
}

/// Where each row's alarm goes.
struct Output<'a> {
    columns: &'a [String],
    sheet: &'a mut dyn Sheet,
    plot: Option<Plot>,
    /// The alarms so far, if the file's rows are not the steps in their order.
    kept: Option<Vec<Alarm>>,
}

impl Output<'_> {
    fn write(&mut self, Alarm { raised, score, cause }: Alarm) -> Result<()> {
        self.sheet.number(score)?;
        self.sheet.whole(raised.into())?;
        self.sheet.text(if raised { &self.columns[cause] } else { "" })?;
        Ok(self.sheet.end_row()?)
    }
}

impl Sink<Watched> for Output<'_> {
    fn take(&mut self, Watched { alarm, is_fault }: Watched) -> Result<()> {
        if let Some(plot) = &mut self.plot {
            plot.states.push((alarm.raised.into(), Some(is_fault.into())));
            plot.scores.push(alarm.score);
        }
        let Some(kept) = &mut self.kept else { return self.write(alarm) };
        kept.push(alarm);
        Ok(())
    }

    fn tell(&mut self, finding: Finding) {
        self.sheet.tell(finding);
    }
}

/// Tells how the alarms compare with the faults, and returns the same figures.
fn report(Catches { rows, healthy_rows, faults, mut delays, false_alarms, .. }: Catches) -> Value {
    delays.sort_unstable();
    let (caught, median, longest) = (delays.len(), delays.get(delays.len() / 2), delays.last());
    let delay = median.zip(longest).map(|(&median, &longest)| {
        format!(", after a median of {} and at most {longest}", count(median, "row"))
    });
    let false_share = (rows.found - rows.hits) as f64 / healthy_rows.max(1) as f64;
    tell(format_args!(
        "Caught {caught} of {}{}.",
        count(faults, "fault"),
        delay.unwrap_or_default()
    ));
    tell(format_args!(
        "{} (alarms that began in a healthy row).",
        count(false_alarms, "false alarm")
    ));
    if false_share > 0.0 {
        let why = match false_alarms {
            0 => "while it cleared after a fault",
            _ => "counting the time that it takes to clear after a fault",
        };
        tell(format_args!(
            "The alarm was on in {} of the healthy rows, {why}.",
            percent(false_share)
        ));
    }
    tell(format_args!("F1 {:.3}, over single rows", rows.f1()));
    if healthy_rows == 0 {
        tell(format_args!(
            "No row is marked as healthy. The labels that mean healthy are: {}.",
            HEALTHY.join(", ")
        ));
    }
    json!({
        "faults": faults, "caught": caught, "delay": { "median": median, "longest": longest },
        "false_alarms": false_alarms, "false_rows": false_share, "rows": of_tally(rows),
    })
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, log, choices, destination, figures, plot } = arguments;
    Files { model, logs: std::slice::from_ref(log), destination, figures, plot: plot.as_deref() }
        .run(choices, out)
}

impl Job for Choices {
    fn answer(
        &self,
        file: &ModelFile,
        logs: &[Recording],
        plots: bool,
        sheet: &mut dyn Sheet,
    ) -> Result<Outcome> {
        let (Self { truth, .. }, source) = (self, self.reading.source());
        let (spec, options) = (&file.models[0], Options { fixed_point: self.fixed_point });
        options.check(spec)?;
        if let Some(truth) = truth {
            ensure!(
                !file.reads().columns().iter().any(|own| own.eq_ignore_ascii_case(truth)),
                "the monitor was trained on column {truth:?} as a sensor, so that cannot be its --truth. Train again, with only the sensors in --observe"
            );
        }
        let (observed, label, sequence) =
            (spec.reads().columns(), truth.as_deref(), source.sequence.as_deref());
        let columns = Columns { observed, label, sequence, ..Columns::default() };
        let input = logs[0].open(&source, columns, spec.reads(), true)?;
        sheet.begin(&["score", "alarm", "cause"], input.rows.is_live())?;
        let mut output =
            Output { columns: observed, sheet, plot: plots.then(Plot::default), kept: None };
        let Fed { answer: catches, values } = feed(input, plots, |rows, order| {
            output.kept = (!order.is_empty()).then(Vec::new);
            let catches = watch_rows(spec, rows, options, &mut output)?;
            let kept = output.kept.take().unwrap_or_default();
            order.iter().try_for_each(|&step| output.write(kept[step]))?;
            Ok(catches)
        })?;
        output.sheet.flush()?;
        let figures = truth.is_some().then(|| report(catches));
        let plot = output.plot.zip(values).map(|(plot, values)| Plot { values, ..plot });
        Ok(Outcome {
            figures,
            svg: plot.map(|plot| draw(plot, spec, truth.is_some())).transpose()?,
        })
    }
}

fn draw(mut plot: Plot, spec: &Spec, has_truth: bool) -> Result<String> {
    plot.states.iter_mut().filter(|_| !has_truth).for_each(|(_, label)| *label = None);
    let names = ["quiet", "alarm"].map(String::from);
    let labels =
        Labels::new(&["healthy", "fault"].map(String::from)[..if has_truth { 2 } else { 0 }]);
    let legend =
        Legend { names: &names, labels: &labels, meanings: &[Some(0), Some(1)], given: "alarms" };
    let score =
        Score { title: "score, and its limit; shown up to 3", limit: Some(1.0), most: MOST_SHOWN };
    plot.draw(spec.reads(), legend, score)
}
