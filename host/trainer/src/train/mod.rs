//! From a data set to a model.

// Each imports only from those before it.
mod options;

mod prepare;

mod suspects;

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

/// Learns a model. It uses every core, and gives the same bits with any number.
pub fn train(
    mut data: DataSet,
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Trained> {
    options.check()?;
    let mut findings = Vec::new();
    let columns = prepare::prepare(&mut data, options, &mut findings)?;
    let Plan { files, is_new, is_spotter } =
        plan::plan(&mut data, &columns.kinds, options, &mut findings)?;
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

    progress(Progress::Stage("training"));
    let mut file = start.clone();
    let outcomes = trainer.learn(&mut file.models, &data.sequences)?;
    findings.extend(suspects::slips(&data));
    findings.extend(report::models(&trainer, &start, &file.models, &outcomes)?);
    findings.extend(choices);

    progress(Progress::Stage("setting thresholds"));
    let trained = Vec::from_iter((0..outcomes.len()).filter(|&class| outcomes[class].is_some()));
    let is_whole = trained.len() == outcomes.len();
    for &class in trained.iter().filter(|_| !is_spotter) {
        file.models[class].emission.widen(&file.widening);
    }
    ranges::record(
        &mut file,
        &data,
        &columns.codes,
        options.from.as_ref().map(ModelFile::emission),
    );
    if is_spotter && is_whole {
        findings.extend(spotter::choose(&trainer, &start, &mut file)?);
    } else if is_spotter {
        spotter::update(&mut file, &data, &trained);
    }
    if file.is_bank() && is_whole {
        file.rejection = thresholds::choose(&file, &data, &mut trainer.random(0))?;
    } else if !file.is_bank() && !file.emission().is_classifier() {
        file.models[0].alarm = alarm::choose(&trainer, &file.models[0])?;
    }
    if options.from.is_none() {
        numbering::settle(&mut file);
    }
    Ok(Trained { model: file, findings, candidates, validation })
}
