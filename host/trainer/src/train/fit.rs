//! The stages by which every model is learnt from a data set that has been prepared.

use super::blend::{self, Blended};
use super::choose::{self, Candidate, Chosen, Verdict};
use super::held_out::Merit;
use super::learn::Progress;
use super::lessons::Lessons;
use super::options::Options;
use super::plan::{self, Plan};
use super::prepare::Columns;
use super::trainer::Trainer;
use super::{alarm, bursts, numbering, ranges, report, spotter, starts, thresholds};
use crate::data::DataSet;
use crate::finding::Finding;
use crate::model::ModelFile;
use anyhow::{Result, ensure};
use uhmm::Stop;

/// A design that was tried on held-out data.
pub struct Attempt {
    /// What it has beyond a plain model.
    pub description: String,
    /// The macro-F1 of the filter's rows, or the share of the sequences that a bank got right.
    pub score: Option<f64>,
    /// The F1 by events.
    pub events: Option<f64>,
    /// The bytes of its first stream's tables and of its struct.
    pub flash: usize,
    pub ram: usize,
    pub is_kept: bool,
}

pub struct Fitted {
    pub model: ModelFile,
    pub candidates: Vec<Candidate>,
    pub attempts: Vec<Attempt>,
    pub validation: Option<Verdict>,
    /// That of a bank or a spotter, if it was tried on held-out data.
    pub merit: Option<Merit>,
    pub ignores_unlabelled: bool,
}

impl Fitted {
    /// With nothing to report.
    pub fn of(model: ModelFile) -> Self {
        let (candidates, attempts, validation, merit) = Default::default();
        Self { model, candidates, attempts, validation, merit, ignores_unlabelled: false }
    }
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub columns: &'a Columns,
    pub options: &'a Options,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// What becomes of each model once it has learnt, before its thresholds are set.
    pub finish: alarm::Finish<'a>,
}

impl Job<'_> {
    pub fn fit(self, mut data: DataSet, findings: &mut Vec<Finding>) -> Result<Fitted> {
        let Self { columns, options, progress, finish } = self;
        let Plan { files, is_new, is_spotter } =
            plan::plan(&mut data, &columns.kinds, options, findings)?;
        let lessons = Lessons::new(&data, &files[files.len() - 1].models)?;
        let trainer = Trainer { options, lessons: &lessons, is_new: &is_new, is_spotter, progress };
        let mut choices = Vec::new();
        let Chosen { file: start, candidates, validation, mut merit } =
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
        findings.extend(report::models(&trainer, &start, &file.models, &outcomes)?);
        findings.extend(choices);

        progress(Progress::Finishing);
        let trained =
            Vec::from_iter((0..outcomes.len()).filter(|&class| outcomes[class].is_some()));
        let is_whole = trained.len() == outcomes.len();
        for &class in trained.iter().filter(|_| !is_spotter) {
            file.models[class].emission.widen(&trainer.widening(&start));
        }
        trained.iter().for_each(|&class| finish(&mut file.models[class]));
        let Blended { rests_on, is_short } =
            blend::blend_all(&lessons, options, &start, &mut file, &trained, findings)?;
        ranges::record(
            &mut file,
            &data,
            &columns.codes,
            options.from.as_ref().map(|from| &from.models[0]),
        );
        // A spotter's states are poses, and a reading beyond them all is like none.
        file.models.iter_mut().filter(|_| is_spotter).for_each(|spec| spec.plausible.clear());
        // A short log leaves the thresholds that the file started with.
        if !is_short || options.false_alarms.is_some() {
            if is_spotter && is_whole {
                merit = Some(spotter::choose(&trainer, &start, &mut file, findings)?);
            } else if is_spotter {
                findings.extend(spotter::update(&trainer, &mut file, &trained)?);
            }
            if file.is_bank() && is_whole {
                file.rejection = thresholds::choose(&file, &data, &mut trainer.random(0))?;
            } else if let Some(from) = options.from.as_ref().filter(|from| from.is_bank()) {
                file.rejection =
                    thresholds::update(&file, from, &data, &trained, &mut trainer.random(0))?;
            } else if !file.is_bank() && !file.emission().is_classifier() {
                file.models[0].alarm = alarm::choose(&trainer, &file.models[0], finish, findings)?;
            }
        }
        for (&class, steps) in trained.iter().zip(rests_on) {
            // Training on from a model that the user cut short goes on where it stopped.
            let stop = outcomes[class].as_ref().and_then(|own| own.fit).map(|fit| fit.stop);
            let is_cut = options.limits_iterations && stop == Some(Stop::IterationLimit);
            let is_open = is_cut && !options.blends(&start.models[class]);
            file.models[class].rests_on = if is_open { Vec::new() } else { steps };
        }
        if options.from.is_none() {
            numbering::settle(&mut file);
        }
        Ok(Fitted { candidates, validation, merit, ..Fitted::of(file) })
    }
}
