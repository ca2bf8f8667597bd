//! Training a model that may not be plain: it is an ordinary one on a course, with its structure added.

use super::choose::Verdict;
use super::design::{Course, Design, Hidden, Phases, REST};
use super::fit::{Attempt, Fitted, Job};
use super::held_out::Merit;
use super::lessons::Lessons;
use super::options::{Kind, Options};
use super::prepare::Columns;
use super::ranges::Measured;
use super::search::bench::{Bench, Given};
use super::search::folds::Layout;
use super::search::{classes, describe, labels};
use super::timing::{Path, Timing};
use super::trainer::Trainer;
use crate::data::DataSet;
use crate::export::footprint;
use crate::finding::{Finding, Place};
use crate::labels::Labels;
use crate::model::{FrontEnd, KEPT_OUT, ModelFile, Spec};
use crate::text::some_of;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use uhmm::raw::front_end::MAX_COLUMNS;

/// A log, and all that is known of it.
pub struct Builder<'a> {
    job: Job<'a>,
    log: &'a DataSet,
    measured: Measured,
}

/// What a model of a course is given afterwards.
struct Structure<'a> {
    front_end: Option<FrontEnd>,
    phases: Phases,
    finish: &'a (dyn Fn(&mut Spec, &Course) + Sync),
    /// Whether rows without a label are learnt from.
    uses_all: bool,
}

impl<'a> Builder<'a> {
    pub fn new(job: Job<'a>, log: &'a DataSet) -> Self {
        let earlier = job.options.from.as_ref().map(|from| &from.models[0]);
        Self { job, log, measured: Measured::new(log, &job.columns.codes, earlier) }
    }

    fn given(&self) -> Given<'_> {
        let Job { columns, options, progress, .. } = self.job;
        Given { kinds: &columns.kinds, measured: &self.measured, options, progress }
    }

    /// Whether every column is a number that a front end could read.
    fn are_numbers(&self) -> bool {
        let kinds = &self.job.columns.kinds;
        (0..kinds.len()).all(|column| labels::is_number(self.log, kinds, column))
    }

    fn build(
        &self,
        options: &Options,
        structure: Structure,
        findings: &mut Vec<Finding>,
    ) -> Result<Fitted> {
        let Structure { front_end, phases, finish, uses_all } = structure;
        let course = Course::new(self.log, front_end.as_ref(), &phases, options.is_for_spotter())?;
        let (mut data, width) = (course.data.clone(), course.data.columns.len());
        let has_each_class = |class| data.sequences.iter().any(|own| own.class == Some(class));
        ensure!(
            data.values.iter().any(|own| !own.is_nan())
                && (0..data.classes.names.len()).all(has_each_class),
            Finding::of_data("the sequences are shorter than a block, or most of each is missing")
        );
        if !uses_all && data.label_column.is_some() {
            data.sequences = data.labelled_runs(&data.sequences);
        }
        let of_features =
            Columns { kinds: vec![Kind::Gaussian; width], codes: vec![Vec::new(); width] };
        let columns = if front_end.is_some() { &of_features } else { self.job.columns };
        let (job, before) = (
            Job { columns, options, finish: &|spec| finish(spec, &course), ..self.job },
            findings.len(),
        );
        let fitted = job.fit(data, findings);
        for finding in &mut findings[before..] {
            if let Place::Cells { row, columns } = &mut finding.place {
                (*row, *columns) = (course.rows[*row], self.log.columns.clone());
            }
        }
        let mut fitted = fitted?;
        for spec in fitted.model.models.iter_mut().filter(|_| front_end.is_some()) {
            spec.emission.set_scales(&[], &[]);
            spec.front_end.clone_from(&front_end);
            spec.plausible =
                if options.is_for_spotter() { Vec::new() } else { self.measured.plausible() };
        }
        fitted.model.check().map(|()| fitted)
    }

    /// Its chain is for the `timing` of the labels, unless it is plain.
    fn build_design(
        &self,
        design: &Design,
        timing: &Timing,
        uses_all: bool,
        findings: &mut Vec<Finding>,
    ) -> Result<Fitted> {
        let (labels, pseudocount) =
            (&self.log.labels.names, self.job.options.training.pseudocounts.transition);
        let is_asked = design.is_plain() && design.widening == 0.0;
        let finish = |spec: &mut Spec, course: &Course| {
            if !is_asked {
                design.finish(spec, labels, timing, &course.widening(design.widening), pseudocount);
            }
        };
        ensure!(
            design.hidden.iter().all(|&own| own == Hidden::ONE)
                || design.hidden.iter().map(|own| own.emissions()).sum::<usize>()
                    <= uhmm::MAX_STATES,
            "a model has at most 256 states: ask for fewer --states for each of the {} labels",
            labels.len()
        );
        ensure!(
            design.features.is_raw() || self.are_numbers(),
            "--features and --block are for columns of numbers, with gaussian emissions"
        );
        let mut phases = design.phases(labels);
        if design.hidden.is_empty() {
            phases = Design::plain(labels.len()).phases(labels);
        }
        let structure = Structure {
            front_end: design.front_end(&self.measured)?,
            phases,
            finish: &finish,
            uses_all,
        };
        let mut options = self.job.options.for_design(design);
        options.validate = options.validate.filter(|_| is_asked || design.hidden.is_empty());
        self.build(&options, structure, findings)
    }

    /// How a design does on so many held-out folds.
    fn validate(&self, design: &Design, spec: &Spec, folds: u8) -> Result<Verdict> {
        let bench = Bench::new(
            self.log,
            Layout { folds: folds.into(), most_rows: usize::MAX },
            self.given(),
        );
        let lessons = Lessons::of_labels(&bench.data);
        let Job { options, progress, .. } = self.job;
        let trainer =
            Trainer { options, lessons: &lessons, is_new: &[true], is_spotter: false, progress };
        Verdict::new(&trainer, &bench.folds(design)?, &[]).map(|own| own.named(spec.label_names()))
    }

    /// For a log with labels, and no classes.
    pub fn for_labels(&self, findings: &mut Vec<Finding>) -> Result<Fitted> {
        let labels::Found { design, shown, uses_all, timing, weights } =
            labels::choose(self.log, self.given())?;
        let is_good = shown.last().is_none_or(|own| own.graded.marks.mean() > classes::GOOD_ENOUGH);
        let timing = timing.unwrap_or_else(|| Timing::new(self.log, &self.log.sequences));
        let mut fitted = self.build_design(&design, &timing, uses_all, findings)?;
        if let Some(folds) = self.job.options.validate.filter(|_| fitted.validation.is_none()) {
            fitted.validation = Some(self.validate(&design, &fitted.model.models[0], folds)?);
        }
        fitted.ignores_unlabelled = !uses_all;
        let kinds = &self.job.columns.kinds;
        let texts = (0..kinds.len()).filter(|&column| !labels::is_number(self.log, kinds, column));
        let texts = Vec::from_iter(texts.map(|column| self.log.columns[column].clone()));
        if self.job.options.searches() && (1..kinds.len()).contains(&texts.len()) && !is_good {
            findings.push(Finding::general(format_args!(
                "No features were tried, since a front end reads only numbers. To try them, leave {} out of --observe.",
                some_of(&texts)
            )));
        }
        let each = shown.iter().filter(|_| shown.len() > 1).map(|own| Attempt {
            description: describe(&own.design),
            score: Some(own.graded.marks.weighed(weights).rows),
            events: Some(own.graded.marks.weighed(weights).events),
            flash: own.graded.flash,
            ram: own.graded.ram,
            is_kept: own.design == design,
        });
        fitted.attempts = each.collect();
        Ok(fitted)
    }

    /// For any other new model.
    pub fn for_others(&self, findings: &mut Vec<Finding>) -> Result<Fitted> {
        let Job { options, columns, .. } = self.job;
        let (first, timing) = (options.design()?, &Timing::new(self.log, &[]));
        let mut fitted = self.build_design(&first, timing, true, findings)?;
        let is_open = options.searches()
            && first.is_plain()
            && options.features.is_none()
            && self.log.label_column.is_none()
            && self.are_numbers()
            && columns.kinds.contains(&Kind::Gaussian)
            && columns.kinds.len() <= MAX_COLUMNS;
        let Some(plain) = fitted.merit.filter(|own| is_open && own.score < classes::GOOD_ENOUGH)
        else {
            return Ok(fitted);
        };
        let rivals = classes::candidates(self.log, options).into_par_iter().filter_map(|design| {
            let mut findings = Vec::new();
            let fitted = self.build_design(&design, timing, true, &mut findings).ok()?;
            Some(Rival { merit: fitted.merit?, design, fitted, findings })
        });
        let rivals: Vec<_> = rivals.collect();
        let better = |best: Rival, own: Rival| {
            if own.merit.score > best.merit.score + 0.002 { own } else { best }
        };
        let Some(best) = rivals.into_iter().reduce(better) else { return Ok(fitted) };
        let is_kept = best.merit.beats(plain);
        let attempts = vec![
            attempt(&first, &fitted.model, plain.score, !is_kept)?,
            attempt(&best.design, &best.fitted.model, best.merit.score, is_kept)?,
        ];
        if is_kept {
            (fitted, *findings) = (best.fitted, best.findings);
        }
        Ok(Fitted { attempts, ..fitted })
    }

    /// Trains on from a model that is not plain, which keeps its structure.
    pub fn for_given(&self, from: &ModelFile, findings: &mut Vec<Finding>) -> Result<Fitted> {
        let (first, frozen) = (&from.models[0], self.job.options.training.frozen);
        let mut bare = from.clone();
        bare.models = from.models.iter().map(Spec::bare).collect();
        let options = Options {
            from: Some(bare),
            block: Some(first.stride() as u32),
            ..self.job.options.clone()
        };
        let finish = |spec: &mut Spec, course: &Course| {
            spec.emission.widen(&if frozen.emission { Vec::new() } else { course.widening(0.0) });
            spec.labels.clone_from(&first.labels);
            if !from.is_bank() {
                keep_out(spec, first);
            }
        };
        let front_end = first
            .front_end
            .as_ref()
            .map(|own| FrontEnd { reads: self.measured.reads(), ..own.clone() });
        let structure = Structure {
            front_end,
            phases: self.phases_of(first)?,
            finish: &finish,
            uses_all: false,
        };
        self.build(&options, structure, findings)
            .map(|own| Fitted { ignores_unlabelled: true, ..own })
    }

    /// A model's states, for each of the log's labels.
    fn phases_of(&self, spec: &Spec) -> Result<Phases> {
        let (known, numbers) = (Labels::new(&spec.label_names()), spec.label_numbers());
        let own = |(label, name): (usize, &String)| {
            let number = known.find(name).ok_or_else(|| {
                let row = (0..self.log.rows()).find(|&row| self.log.label(row) == Some(label));
                let cause = format!("{name:?} is not one of the states: {}", some_of(&known.names));
                Finding::in_cell(
                    row.unwrap_or(0),
                    self.log.label_column.as_deref().unwrap_or(""),
                    cause,
                )
            })?;
            let mut phases =
                Vec::from_iter((0..numbers.len()).filter(|&state| numbers[state] == number));
            let has_rest =
                phases.len() > 1 && spec.states[phases[phases.len() - 1]].ends_with(REST);
            Ok(Path { rest: phases.pop_if(|_| has_rest), phases })
        };
        let paths = self.log.labels.names.iter().enumerate().map(own).collect::<Result<_>>()?;
        Ok(Phases { names: spec.states.clone(), paths })
    }
}

/// A bank or a spotter with a front end.
struct Rival {
    design: Design,
    merit: Merit,
    fitted: Fitted,
    findings: Vec<Finding>,
}

fn attempt(design: &Design, file: &ModelFile, score: f64, is_kept: bool) -> Result<Attempt> {
    let stream = &footprint(file, false)?.streams[0];
    Ok(Attempt {
        description: describe(design),
        score: Some(score).filter(|_| file.spotter.is_none()),
        events: Some(score).filter(|_| file.spotter.is_some()),
        flash: stream.flash,
        ram: stream.ram,
        is_kept,
    })
}

/// Keeps out the transitions that an `earlier` model did.
fn keep_out(spec: &mut Spec, earlier: &Spec) {
    for (row, earlier) in spec.transition.iter_mut().zip(&earlier.transition) {
        let is_out = |next: usize| earlier[next] < 2.0 * KEPT_OUT;
        let kept: f32 = (0..row.len()).filter(|&next| !is_out(next)).map(|next| row[next]).sum();
        for (next, own) in row.iter_mut().enumerate() {
            *own = if is_out(next) { earlier[next] } else { (*own / kept).max(2.0 * KEPT_OUT) };
        }
    }
}
