//! `uhmm sample`.

use crate::input::read_model;
use crate::output::Destination;
use crate::sheet::{Csv, Sheet};
use anyhow::{Result, ensure};
use std::{io::Write, ops::ControlFlow, path::PathBuf};
use uhmm_trainer::kinds::Cell;
use uhmm_trainer::model::Spec;
use uhmm_trainer::sample::Drawn;
use uhmm_trainer::text::same_name;

#[derive(clap::Args)]
pub struct Arguments {
    /// The model file, from `uhmm train`
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// How many rows to generate
    #[arg(long, value_name = "T")]
    steps: u64,
    /// The random seed. The same seed gives the same rows
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// For a bank: the class whose model to draw from
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let file = read_model(&arguments.model)?;
    let spec = file.one(arguments.class.as_deref())?;
    let fill = |out: &mut dyn Write| sample(spec, arguments.steps, arguments.seed, out);
    arguments.destination.write(&[&arguments.model], out, fill)
}

/// Writes a log with the true states in its first column.
pub fn sample(spec: &Spec, steps: u64, seed: u64, out: &mut dyn Write) -> Result<()> {
    ensure!(
        spec.front_end.is_none(),
        "this model works on computed features, which cannot be turned back into readings. To sample, train with --plain"
    );
    let labels = if spec.labels.is_empty() { &spec.states } else { &spec.labels };
    let (columns, mut hidden) = (spec.emission.columns(), String::from("state"));
    while columns.iter().any(|column| same_name(column, &hidden)) {
        hidden.insert_str(0, "hidden_");
    }
    let (mut csv, mut left) = (Csv::new(out), 0..steps);
    csv.begin(&Vec::from_iter([&hidden].into_iter().chain(columns).map(String::as_str)), false)?;
    uhmm_trainer::sample::sample(spec, seed, |Drawn { state, values }| {
        if left.next().is_none() {
            return Ok(ControlFlow::Break(()));
        }
        csv.text(&labels[state])?;
        for ((part, _), &value) in spec.emission.by_column().zip(values) {
            match part.cell(value) {
                Cell::Symbol(name) => csv.text(name),
                Cell::Whole(number) => csv.whole(number as u64),
                Cell::Number(number) => csv.number(number),
            }?;
        }
        csv.end_row()?;
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(csv.flush()?)
}
