//! `uhmm spot`.

use crate::compiled::{Arithmetic, Compiled};
use crate::events::{self, Found, Span};
use crate::input::{Columns, Labels, Observed, Rows, Source};
use crate::model_file::ModelFile;
use crate::output::{Csv, Destination, replace_file, some_of, tell};
use crate::plot::events::Timeline;
use crate::spotting::Run;
use crate::wild::Wild;
use anyhow::{Context, Result, ensure};
use bumpalo::Bump;
use std::{io::Write, path::PathBuf};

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
    /// The score that an event must exceed: more gives fewer false alarms, and more misses [default: the model's]
    #[arg(long, value_name = "NATS")]
    price: Option<f32>,
    /// Give the answers of a spotter that is exported with --fixed-point
    #[arg(long)]
    fixed_point: bool,
    /// A column of true classes, to report hits, misses, false alarms and the delay against
    #[arg(long, value_name = "COL")]
    truth: Option<String>,
    /// Draw the signal with the found events and the true ones
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// The true events, which are the runs of one label other than the background's.
struct Truths {
    /// The model's classes, and then any other label.
    classes: Labels,
    background: usize,
    spans: Vec<Span>,
}

impl Truths {
    fn add(&mut self, row: usize, rows: &Rows) {
        let class =
            rows.label.and_then(|at| self.classes.find_or_add(&rows.labels.names[at], usize::MAX));
        match (class.filter(|&class| class != self.background), self.spans.last_mut()) {
            (Some(class), Some(last))
                if (last.class, last.rows.end) == (class, row) && !rows.starts_sequence =>
            {
                last.rows.end += 1;
            }
            (class, _) => self.spans.extend(class.map(|class| Span { class, rows: row..row + 1 })),
        }
    }
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { model, log, destination, plot, .. } = arguments;
    let inputs = [model.as_path(), log];
    destination.check_plot(plot.as_deref(), &inputs)?;
    let file = ModelFile::read_before(model, log)?;
    let spotting = file.spotter.as_ref().with_context(|| {
        format!("{} is no spotter: train one with --class COL --background LABEL", model.display())
    })?;
    let price = arguments.price.unwrap_or(spotting.price);
    ensure!(price > 0.0 && price.is_finite(), "--price must be a positive number of nats");
    let arena = Bump::new();
    let models = Compiled::all(&file.models, Arithmetic::of(arguments.fixed_point), &arena)?;
    let run = Run::new(&models, spotting, price);
    destination.write(&inputs, out, |out| write(arguments, &file, &models, run, out))
}

fn write(
    arguments: &Arguments,
    file: &ModelFile,
    models: &Compiled,
    mut run: Run,
    out: &mut dyn Write,
) -> Result<()> {
    let Arguments { source, truth, plot, .. } = arguments;
    let columns = Columns {
        observed: file.emission().columns(),
        label: truth.as_deref(),
        sequence: source.sequence.as_deref(),
        spellings: [&file.classes, &[]],
        ..Columns::default()
    };
    let table = source.open(&arguments.log, &columns.names(), true)?;
    let (live, mut wild) = (table.account.live, Wild::new(file.emission()));
    let mut rows = Rows::new(table, columns, Observed::of(file.emission()))?;
    let mut csv = Csv::new(out, ["class", "start", "end", "decided", "score"], live)?;
    csv.outlast_reader(plot.is_some());
    let (mut found, mut values) = (Vec::new(), Vec::new());
    let mut report = |event: Option<Found>| -> Result<()> {
        let Some(event) = event else { return Ok(()) };
        csv.text(&file.classes[event.span.class])?;
        for row in [event.span.rows.start, event.span.rows.end, event.decided] {
            csv.text(&row.to_string())?;
        }
        csv.number(event.score)?;
        found.extend((truth.is_some() || plot.is_some()).then_some(event));
        Ok(csv.end_row()?)
    };
    let (classes, background) = (Labels::new(&file.classes), file.classes.len() - 1);
    let (mut truths, mut row) = (Truths { classes, background, spans: Vec::new() }, 0);
    while rows.advance()? {
        if rows.starts_sequence {
            report(run.finish())?;
        }
        let pushed = run.push(rows.observation());
        report(pushed.map_err(|error| rows.table.fault(&rows.columns, models.explain(error)))?)?;
        wild.see(&rows.values, live);
        truths.add(row, &rows);
        values.extend(rows.values.iter().filter(|_| plot.is_some()));
        row += 1;
    }
    report(run.finish())?;
    csv.finish()?;
    wild.report();

    let Truths { classes, spans, .. } = &truths;
    if truth.is_some() {
        if let unknown @ [_, ..] = &classes.names[file.classes.len()..] {
            tell(format_args!(
                "These labels are not the model's, so each counts as missed: {}",
                some_of(unknown)
            ));
        }
        tell(events::report(&found, spans, &classes.names));
    }
    let Some(path) = plot else { return Ok(()) };
    let truths = truth.as_ref().map(|_| &spans[..]);
    let timeline = Timeline { emission: file.emission(), values: &values, found: &found, truths };
    replace_file(path, &timeline.draw(&classes.names)?)
}
