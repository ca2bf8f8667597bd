//! From a data set to a model.

// Each imports only from those before it.
mod options;

mod sentinels;

mod prepare;

mod suspects;

mod bursts;

mod flicker;

mod blank;

mod plan;

mod lessons;

mod learn;

mod starts;

mod order;

mod trainer;

mod held_out;

mod choose;

mod alarm;
mod numbering;
mod ranges;
mod report;
mod spotter;
mod thresholds;

pub use choose::{Candidate, Verdict};
pub use learn::Progress;
pub use options::{Case, Choice, Kind, Options};

use crate::data::DataSet;
use crate::finding::Finding;
use crate::model::ModelFile;
use anyhow::{Result, ensure};
use choose::Chosen;
use lessons::Lessons;
use plan::Plan;
use std::fmt::{self, Display};
use trainer::Trainer;

/// What training gives.
pub struct Trained {
    pub model: ModelFile,
    /// What it did to the data, how each model ended, and what it chose.
    pub findings: Vec<Finding>,
    /// The numbers of states that it compared, if there were several.
    pub candidates: Vec<Candidate>,
    /// How the model did on held-out data, if that was asked for.
    pub validation: Option<Verdict>,
}

/// Why training failed, and what it had found by then.
#[derive(Debug)]
pub struct Failure {
    /// It is a [`Finding`] if it has a place in the data.
    pub cause: anyhow::Error,
    pub findings: Vec<Finding>,
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#}", self.cause)
    }
}

impl std::error::Error for Failure {}

/// Learns a model. It uses every core, and gives the same bits with any number.
pub fn train(
    data: DataSet,
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Trained, Failure> {
    let mut findings = Vec::new();
    stages(data, options, progress, &mut findings).map_err(|cause| Failure { cause, findings })
}

fn stages(
    mut data: DataSet,
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
    findings: &mut Vec<Finding>,
) -> Result<Trained> {
    options.check()?;
    let columns = prepare::prepare(&mut data, options, findings)?;
    let Plan { files, is_new, is_spotter } =
        plan::plan(&mut data, &columns.kinds, options, findings)?;
    let lessons = Lessons::new(&data, &files[files.len() - 1].models)?;
    let trainer = Trainer { options, lessons: &lessons, is_new: &is_new, is_spotter, progress };
    let mut choices = Vec::new();
    let Chosen { file: start, candidates, validation } =
        choose::choose(&trainer, files, &mut choices)?;
    ensure!(
        !options.training.frozen.emission
            || lessons.has_labels()
            || !starts::is_flat(&start.models[0]),
        "every state has the same emissions, so with --freeze emission nothing can tell them apart"
    );

    progress(Progress::Learning);
    let mut file = start.clone();
    let outcomes = trainer.learn(&mut file.models, &data.sequences)?;
    findings.extend(bursts::remark(start.emission()).filter(|_| options.from.is_none()));
    findings.extend(suspects::slips(&data));
    findings.extend(report::models(&trainer, &start, &file.models, &outcomes)?);
    findings.extend(choices);

    progress(Progress::Finishing);
    let trained = Vec::from_iter((0..outcomes.len()).filter(|&class| outcomes[class].is_some()));
    let is_whole = trained.len() == outcomes.len();
    for &class in trained.iter().filter(|_| !is_spotter) {
        file.models[class].emission.widen(&trainer.widening(&start));
    }
    ranges::record(
        &mut file,
        &data,
        &columns.codes,
        options.from.as_ref().map(|from| &from.models[0]),
    );
    // A spotter's states are poses, and a reading beyond them all is like none.
    file.models.iter_mut().filter(|_| is_spotter).for_each(|spec| spec.plausible.clear());
    if is_spotter && is_whole {
        findings.extend(spotter::choose(&trainer, &start, &mut file)?);
    } else if is_spotter {
        findings.extend(spotter::update(&trainer, &mut file, &trained)?);
    }
    if file.is_bank() && is_whole {
        file.rejection = thresholds::choose(&file, &data, &mut trainer.random(0))?;
    } else if let Some(from) = options.from.as_ref().filter(|from| from.is_bank()) {
        file.rejection = thresholds::update(&file, from, &data, &trained, &mut trainer.random(0))?;
    } else if !file.is_bank() && !file.emission().is_classifier() {
        file.models[0].alarm = alarm::choose(&trainer, &file.models[0])?;
    }
    if options.from.is_none() {
        numbering::settle(&mut file);
    }
    Ok(Trained { model: file, findings: std::mem::take(findings), candidates, validation })
}
