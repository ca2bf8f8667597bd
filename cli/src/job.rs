//! What the commands share that run a model on logs.

use crate::figures::Figures;
use crate::input::read_model_before;
use crate::output::{Destination, replace_file};
use crate::sheet::{Csv, Sheet};
use anyhow::Result;
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use uhmm_logs::Recording;
use uhmm_trainer::ModelFile;

/// Such a command, apart from its files.
pub trait Job {
    /// Writes its answers for at least one log, and if it `plots` draws them too.
    fn answer(
        &self,
        file: &ModelFile,
        logs: &[Recording],
        plots: bool,
        sheet: &mut dyn Sheet,
    ) -> Result<Outcome>;
}

/// What a job leaves besides its rows.
pub struct Outcome {
    /// Those of the comparison with the truth, if that was given.
    pub figures: Option<Value>,
    pub svg: Option<String>,
}

/// The files that a command line names.
pub struct Files<'a> {
    pub model: &'a Path,
    pub logs: &'a [PathBuf],
    pub destination: &'a Destination,
    pub figures: &'a Figures,
    pub plot: Option<&'a Path>,
}

impl Files<'_> {
    pub fn run(self, job: &dyn Job, out: &mut dyn Write) -> Result<()> {
        let Self { model, logs, destination, figures, plot } = self;
        let inputs = Vec::from_iter(logs.iter().map(PathBuf::as_path).chain([model]));
        destination.check_plot(plot, &inputs)?;
        figures.check(&inputs, destination, plot)?;
        destination.write(&inputs, out, |out| {
            let file = read_model_before(model, &logs[logs.len() - 1])?;
            let logs = Vec::from_iter(logs.iter().cloned().map(Recording::File));
            let mut csv = Csv::new(out);
            csv.outlast_reader(plot.is_some() || figures.are_wanted());
            let outcome = job.answer(&file, &logs, plot.is_some(), &mut csv)?;
            outcome.figures.map_or(Ok(()), |own| figures.write(&own))?;
            outcome.svg.zip(plot).map_or(Ok(()), |(svg, path)| replace_file(path, &svg))
        })
    }
}
