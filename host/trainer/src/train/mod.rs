//! From a data set to a model.

// Each imports only from those before it.
mod sentinels;

mod ranges;

mod timing;

mod design;

mod options;

mod prepare;

mod suspects;

mod bursts;

mod flicker;

mod blank;

mod plan;

mod lessons;

mod blend;

mod learn;

mod starts;

mod order;

mod trainer;

pub mod textbook;

mod held_out;

mod choose;

mod alarm;
mod numbering;
mod report;
mod spotter;
mod thresholds;

mod fit;

mod monitor;

mod search;

mod structured;

pub use choose::{Candidate, Verdict};
pub use fit::Attempt;
pub use learn::Progress;
pub use options::{Case, Choice, Kind, Options};

use crate::data::DataSet;
use crate::finding::Finding;
use crate::model::ModelFile;
use anyhow::{Result, ensure};
use fit::{Fitted, Job};
use std::fmt::{self, Display};
use structured::Builder;

/// What training gives.
pub struct Trained {
    pub model: ModelFile,
    /// What it did to the data, how each model ended, and what it chose.
    pub findings: Vec<Finding>,
    /// The numbers of states that it compared, if there were several.
    pub candidates: Vec<Candidate>,
    /// The designs that matter among those that it compared.
    pub attempts: Vec<Attempt>,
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
    progress(Progress::Preparing);
    let trained = stages(data, options, progress, &mut findings);
    progress(Progress::Ended);
    trained.map_err(|cause| Failure { cause, findings })
}

fn stages(
    mut data: DataSet,
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
    findings: &mut Vec<Finding>,
) -> Result<Trained> {
    options.check()?;
    let columns = prepare::prepare(&mut data, options, findings)?;
    let job = Job { columns: &columns, options, progress, finish: &|_| {} };
    let has_phases = data.label_column.is_some()
        && data.classes.names.is_empty()
        && !options.left_right
        && options.kind() != Some(Kind::Classifier);
    ensure!(
        !(has_phases && options.plain) || options.states.as_ref().is_none_or(|own| *own == (1..=1)),
        "a --plain model has one state for each label: leave out --states"
    );
    data.sort_labels();
    let mut learnt = Vec::new();
    let personal = |from| blend::personalise(from, &data, options, &mut learnt);
    let fitted = match options.from.as_ref().and_then(personal) {
        Some(model) => Ok(Fitted::of(model)),
        None => fit(job, &data, has_phases, &mut learnt),
    };
    findings.extend(fitted.iter().flat_map(|own| suspects::slips(&data, own.ignores_unlabelled)));
    findings.extend(learnt);
    let Fitted { model, candidates, attempts, validation, .. } = fitted?;
    findings.extend(model.models[0].structure_in_words().into_iter().map(Finding::general));
    Ok(Trained { model, findings: std::mem::take(findings), candidates, attempts, validation })
}

/// Takes the way of training that suits the options and the log.
fn fit(job: Job, data: &DataSet, has_phases: bool, findings: &mut Vec<Finding>) -> Result<Fitted> {
    match &job.options.from {
        Some(from) if from.is_plain() => job.fit(data.clone(), findings),
        Some(from) => Builder::new(job, data).for_given(from, findings),
        None if job.options.normal => monitor::train(job, data, findings),
        None if has_phases => Builder::new(job, data).for_labels(findings),
        None => Builder::new(job, data).for_others(findings),
    }
}
