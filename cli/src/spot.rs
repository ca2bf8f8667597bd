//! `uhmm spot`.

use crate::figures::Figures;
use crate::input::{Reading, Recorded, read_model_before};
use crate::output::{Csv, Destination, replace_file, tell};
use crate::plot::events::Timeline;
use crate::report::EventReport;
use anyhow::{Result, ensure};
use std::{io::Write, path::PathBuf};
use uhmm_logs::{Columns, Log, Observed, Rows};
use uhmm_trainer::events::Found;
use uhmm_trainer::spot::{Options, Truths, spot_rows};
use uhmm_trainer::text::some_of;
use uhmm_trainer::{Finding, ModelFile, RowSource, Sink};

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
    /// The score that an event must exceed: more gives fewer false alarms, and more misses [default: the model's]
    #[arg(long, value_name = "NATS")]
    price: Option<f32>,
    /// Give the answers of a spotter that is exported with --fixed-point
    #[arg(long)]
    fixed_point: bool,
    /// A column of true classes, to report hits, misses, false alarms and the delay against
    #[arg(long, value_name = "COL", group = "truths")]
    truth: Option<String>,
    #[command(flatten)]
    figures: Figures,
    /// Draw the signal with the found events and the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// Where each event goes.
struct Output<'a> {
    classes: &'a [String],
    csv: Csv<'a>,
    /// They are kept only for a report or a plot.
    found: Option<Vec<Found>>,
    /// Each step's row in the file, if its newest row is first.
    places: Vec<usize>,
}

impl Sink<Found> for Output<'_> {
    fn take(&mut self, event: Found) -> Result<()> {
        self.csv.text(&self.classes[event.span.class])?;
        let place = |step: usize| self.places.get(step).copied().unwrap_or(step);
        let (first, last) = (place(event.span.rows.start), place(event.span.rows.end - 1));
        for row in [first.min(last), first.max(last) + 1, place(event.decided)] {
            self.csv.whole(row)?;
        }
        self.csv.number(event.score)?;
        if let Some(found) = &mut self.found {
            found.push(event);
        }
        Ok(self.csv.end_row()?)
    }

    fn tell(&mut self, finding: Finding) {
        self.csv.tell(finding);
    }
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, log, destination, plot, .. } = arguments;
    let inputs = [model.as_path(), log];
    destination.check_plot(plot.as_deref(), &inputs)?;
    arguments.figures.check(&inputs, destination, plot.as_deref())?;
    let file = read_model_before(model, log)?;
    ensure!(
        file.spotter.is_some(),
        "{} is no spotter: train one with --class COL --background LABEL",
        model.display()
    );
    destination.write(&inputs, out, |out| write(arguments, &file, out))
}

fn write(arguments: &Arguments, file: &ModelFile, out: &mut dyn Write) -> Result<()> {
    let (Arguments { truth, plot, .. }, source) = (arguments, arguments.reading.source());
    let options = Options { price: arguments.price, fixed_point: arguments.fixed_point };
    options.check(file)?;
    let columns = Columns {
        observed: file.reads().columns(),
        label: truth.as_deref(),
        sequence: source.sequence.as_deref(),
        spellings: [&file.classes, &[]],
        ..Columns::default()
    };
    let mut table = source.open(&arguments.log, &columns.names(), true)?;
    // A spotter's models are of gestures, whose readings never hold.
    let timeline = uhmm_logs::Timeline::find(&mut table, Columns { left_right: true, ..columns })?;
    let rows = Rows::new(table, columns, Observed::of(file.reads()))?;
    let mut csv = Csv::new(out, ["class", "start", "end", "decided", "score"], rows.is_live())?;
    csv.outlast_reader(plot.is_some() || arguments.figures.are_wanted());
    let found = (truth.is_some() || plot.is_some()).then(Vec::new);
    let mut output = Output { classes: &file.classes, csv, found, places: Vec::new() };
    let (Truths { classes, spans }, values) = if timeline.is_plain() {
        let mut rows = Recorded { rows, values: plot.is_some().then(Vec::new) };
        let truths = spot_rows(file, &mut rows, options, &mut output);
        (truths.map_err(|error| rows.locate(error))?, rows.values)
    } else {
        let mut log = Log { is_decoded: true, ..Log::default() };
        log.append(rows, None, timeline)?;
        // To turn rows round again is to put them back.
        output.places = log.order;
        let truths = spot_rows(file, &mut log.data.source(), options, &mut output);
        (truths.map_err(|error| log.places.locate(error))?, Some(log.data.values))
    };
    output.csv.finish()?;

    let found = &output.found.unwrap_or_default();
    if truth.is_some() {
        if let unknown @ [_, ..] = &classes.names[file.classes.len()..] {
            tell(format_args!(
                "These labels are not the model's, so each counts as missed: {}",
                some_of(unknown)
            ));
        }
        let report = EventReport::new(found, &spans, &classes.names);
        report.tell();
        arguments.figures.write(&report.figures())?;
    }
    let Some((path, values)) = plot.as_ref().zip(values.as_ref()) else { return Ok(()) };
    let timeline = Timeline {
        emission: file.reads(),
        values,
        found,
        truths: truth.as_ref().map(|_| &spans[..]),
    };
    replace_file(path, &timeline.draw(&classes.names)?)
}
