//! `uhmm spot`.

use crate::figures::Figures;
use crate::input::{Fed, Reading, feed};
use crate::job::{Files, Job, Outcome};
use crate::output::{Destination, warn};
use crate::plot::events::Timeline;
use crate::report::EventReport;
use crate::sheet::Sheet;
use anyhow::Result;
use std::{io::Write, path::PathBuf};
use uhmm_logs::{Columns, Recording};
use uhmm_trainer::events::Found;
use uhmm_trainer::spot::{Options, Truths, spot_rows};
use uhmm_trainer::text::some_of;
use uhmm_trainer::{Finding, ModelFile, RowSource, Sink};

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
    /// Draw the signal with the found events and the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// The arguments that name no file.
#[derive(clap::Args)]
pub struct Choices {
    #[command(flatten)]
    reading: Reading,
    /// The detection threshold: the score that an event must exceed. A higher one gives fewer false alarms and more misses [default: the model's]
    #[arg(long, value_name = "NATS")]
    price: Option<f32>,
    /// Give the answers of a spotter that is exported with --fixed-point
    #[arg(long)]
    fixed_point: bool,
    /// Report hits, misses, false alarms and the delay against the true classes in this column
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
}

/// Where each event goes.
struct Output<'a> {
    classes: &'a [String],
    sheet: &'a mut dyn Sheet,
    /// They are kept only for a report or a plot.
    found: Option<Vec<Found>>,
    /// Each step's row in the file, if its newest row is first.
    places: Vec<usize>,
}

impl Sink<Found> for Output<'_> {
    fn take(&mut self, event: Found) -> Result<()> {
        self.sheet.text(&self.classes[event.span.class])?;
        let place = |step: usize| self.places.get(step).copied().unwrap_or(step);
        let (first, last) = (place(event.span.rows.start), place(event.span.rows.end - 1));
        for row in [first.min(last), first.max(last) + 1, place(event.decided)] {
            self.sheet.whole(row as u64)?;
        }
        self.sheet.number(event.score)?;
        if let Some(found) = &mut self.found {
            found.push(event);
        }
        Ok(self.sheet.end_row()?)
    }

    fn tell(&mut self, finding: Finding) {
        self.sheet.tell(finding);
    }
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
        let options = Options { price: self.price, fixed_point: self.fixed_point };
        options.check(file)?;
        let columns = Columns {
            observed: file.reads().columns(),
            label: truth.as_deref(),
            sequence: source.sequence.as_deref(),
            spellings: [&file.classes, &[]],
            is_spotted: true,
            ..Columns::default()
        };
        let input = logs[0].open(&source, columns, file.reads(), true)?;
        sheet.begin(&["class", "start", "end", "decided", "score"], input.rows.is_live())?;
        let found = (truth.is_some() || plots).then(Vec::new);
        let mut output = Output { classes: &file.classes, sheet, found, places: Vec::new() };
        let Fed { answer: Truths { classes, spans }, values } =
            feed(input, plots, |rows, order| {
                // To turn rows round again is to put them back.
                output.places = order;
                spot_rows(file, rows, options, &mut output)
            })?;
        output.sheet.flush()?;

        let found = &output.found.unwrap_or_default();
        let figures = truth.is_some().then(|| {
            if let unknown @ [_, ..] = &classes.names[file.classes.len()..] {
                warn(format_args!(
                    "These labels are not the model's, so each counts as missed: {}",
                    some_of(unknown)
                ));
            }
            let report = EventReport::new(found, &spans, &classes.names);
            report.tell();
            report.figures()
        });
        let truths = truth.as_ref().map(|_| &spans[..]);
        let draw = |values: Vec<f32>| {
            Timeline { emission: file.reads(), values: &values, found, truths }.draw(&classes.names)
        };
        Ok(Outcome { figures, svg: values.map(draw).transpose()? })
    }
}
