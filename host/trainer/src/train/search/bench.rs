//! Tries a design on labelled rows that it did not learn from, as a device would run it.

use super::folds::{Folded, Layout, fold};
use crate::accuracy::{Confusions, Meanings, macro_f1};
use crate::data::{DataSet, Sequence};
use crate::decode::DEFAULT_LAG;
use crate::export::footprint;
use crate::image::{Arithmetic, Compiled};
use crate::model::{ModelFile, Spec};
use crate::run::Run;
use crate::sample::{Drawn, sample};
use crate::train::blank::Blank;
use crate::train::design::{Course, Design, Hidden};
use crate::train::held_out::{Fold, judge};
use crate::train::learn::Progress;
use crate::train::lessons::Lessons;
use crate::train::options::{Kind, Options};
use crate::train::ranges::Measured;
use crate::train::timing::Timing;
use crate::train::trainer::{Trainer, in_order};
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Mutex};

/// What the F1 by events counts for, beside the macro-F1 of the rows.
const EVENTS: f64 = 0.25;
/// By chance an F1 may lack so much more than it seems to, and that by events as much again as so many visits make.
const DOUBT: f64 = 0.01;
const DOUBTFUL_VISITS: f64 = 2.0;
/// The rows that a model draws, to be judged on.
const DRAWN_ROWS: usize = 50_000;

/// A log, laid out in folds.
pub struct Bench<'a> {
    pub data: DataSet,
    /// The numbers of each fold's sequences.
    folds: Vec<Range<usize>>,
    /// For each fold, that of all the others.
    timings: Vec<Timing>,
    /// Whether its visits are the log's own, or else pieces of those that have been joined.
    pub has_visits: bool,
    kinds: &'a [Kind],
    measured: &'a Measured,
    options: &'a Options,
    progress: &'a (dyn Fn(Progress) + Sync),
    learnt: Mutex<Vec<Arc<Learnt>>>,
}

/// Each fold's emissions, which designs share if they differ only in what comes after.
struct Learnt {
    design: Design,
    specs: Vec<Spec>,
    /// What each feature's variances gain from a widening of 0, and from one of 1.
    widenings: [Vec<f32>; 2],
}

/// How well the labels were found, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    /// The macro-F1 of the rows, and the F1 of the visits.
    pub rows: f64,
    pub events: f64,
    /// The true visits.
    visits: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Marks {
    /// With no delay, and on the best path.
    pub filter: Mark,
    pub path: Mark,
}

/// What the filter counts for in an error, beside the best path, and what events do beside rows.
#[derive(Clone, Copy)]
pub struct Weights {
    filter: f64,
    events: f64,
}

impl Weights {
    /// A label that lasts is a state, which firmware asks the filter for. One that is over within a decoder's
    /// lag is an event, which firmware can wait for and count.
    pub fn for_visits_of(rows: f64) -> Self {
        if rows > DEFAULT_LAG as f64 {
            Self { filter: 0.75, events: 0.125 }
        } else {
            Self { filter: 0.25, events: 0.5 }
        }
    }
}

impl Mark {
    pub fn score(self) -> f64 {
        (1.0 - EVENTS) * self.rows + EVENTS * self.events
    }

    /// The geometric mean of what each lacks of 1. To halve an error counts the same however small it was.
    fn error(self, events: f64) -> f64 {
        libm::pow(1.0 + DOUBT - self.rows, 1.0 - events)
            * libm::pow(
                1.0 + DOUBT + DOUBTFUL_VISITS / self.visits.max(1) as f64 - self.events,
                events,
            )
    }
}

/// How a design did.
#[derive(Clone, Debug)]
pub struct Graded {
    pub marks: Marks,
    pub folds: Vec<Marks>,
    /// The bytes of its filter's tables and of its struct.
    pub flash: usize,
    pub ram: usize,
}

impl Marks {
    pub fn mean(self) -> f64 {
        self.filter.score().midpoint(self.path.score())
    }

    /// The filter's and the best path's together.
    pub fn weighed(self, Weights { filter: share, .. }: Weights) -> Mark {
        let (Self { filter, path }, mean) =
            (self, |filter: f64, path: f64| share * filter + (1.0 - share) * path);
        Mark {
            rows: mean(filter.rows, path.rows),
            events: mean(filter.events, path.events),
            ..path
        }
    }

    pub fn error(self, Weights { filter, events }: Weights) -> f64 {
        libm::pow(self.filter.error(events), filter)
            * libm::pow(self.path.error(events), 1.0 - filter)
    }

    fn of([filter, path]: &[Confusions; 2], labels: usize) -> Self {
        let meanings = Meanings { labels: (0..labels).map(Some).collect(), are_by_name: true };
        let mark = |own: &Confusions| {
            let events = own.events(&meanings).unwrap_or_default();
            Mark {
                rows: macro_f1(&own.tallies(labels, &meanings)),
                events: events.f1(),
                visits: events.truths,
            }
        };
        Self { filter: mark(filter), path: mark(path) }
    }
}

impl<'a> Bench<'a> {
    pub fn new(
        log: &DataSet,
        layout: Layout,
        Given { kinds, measured, options, progress }: Given<'a>,
    ) -> Self {
        let Folded { data, folds, has_visits } = fold(log, layout);
        let others = |fold: &Range<usize>| {
            Timing::new(
                &data,
                data.sequences[..fold.start].iter().chain(&data.sequences[fold.end..]),
            )
        };
        let timings = folds.iter().map(others).collect();
        Self {
            data,
            folds,
            timings,
            has_visits,
            kinds,
            measured,
            options,
            progress,
            learnt: Mutex::default(),
        }
    }

    /// Learns each fold's emissions from the others' labelled rows, or with `uses_all` from all their rows.
    fn learn(&self, design: &Design, uses_all: bool) -> Result<Learnt> {
        let (front_end, phases) =
            (design.front_end(self.measured)?, design.phases(&self.data.labels.names));
        let mut course = Course::new(&self.data, front_end.as_ref(), &phases, false)?;
        let options = &self.options.for_design(design);
        let kinds = if front_end.is_some() {
            vec![Kind::Gaussian; course.data.columns.len()]
        } else {
            self.kinds.to_vec()
        };
        course.data.check()?;
        let mut blank = Blank::new(&mut course.data, &kinds, options)?.model(&course.data, None)?;
        blank.check()?;
        let lessons = Lessons::new(&course.data, std::slice::from_ref(&blank))?;
        let trainer = Trainer {
            options,
            lessons: &lessons,
            is_new: &[true],
            is_spotter: false,
            progress: self.progress,
        };
        let specs = in_order(self.folds.par_iter().map(|fold| {
            let others = course
                .data
                .sequences
                .iter()
                .zip(&course.sequences)
                .filter(|(_, own)| !fold.contains(own));
            let others = Vec::from_iter(others.map(|(own, _)| own.clone()));
            let mut spec = blank.clone();
            let sequences = if uses_all { others } else { course.data.labelled_runs(&others) };
            trainer.learn(std::slice::from_mut(&mut spec), &sequences).map(|_| spec)
        }))?;
        Ok(Learnt {
            design: design.clone(),
            specs,
            widenings: [0.0, 1.0].map(|share| course.widening(share)),
        })
    }

    /// The same from labelled rows, once for all the designs that share them.
    fn learn_once(&self, design: &Design) -> Result<Arc<Learnt>> {
        let outline = |own: &Hidden| Hidden { copies: 1, ..*own };
        let is_like = |own: &Design| {
            (&own.features, own.block, own.covariance)
                == (&design.features, design.block, design.covariance)
                && own.hidden.iter().map(outline).eq(design.hidden.iter().map(outline))
        };
        let all = || self.learnt.lock().expect("nothing panics while it is held");
        if let Some(known) = all().iter().find(|own| is_like(&own.design)) {
            return Ok(known.clone());
        }
        let learnt = Arc::new(self.learn(design, false)?);
        all().push(learnt.clone());
        Ok(learnt)
    }

    fn fold(&self, index: usize, spec: Spec) -> Fold {
        let held_out = self.data.sequences[self.folds[index].clone()].to_vec();
        Fold { models: vec![spec], has_learnt: vec![true], held_out }
    }

    /// Each fold's model of a design, for raw readings.
    pub fn folds(&self, design: &Design) -> Result<Vec<Fold>> {
        let Learnt { specs, widenings: [least, whole], .. } = &*self.learn_once(design)?;
        let added = Vec::from_iter(
            least.iter().zip(whole).map(|(least, whole)| least + design.widening * (whole - least)),
        );
        let each = specs.iter().zip(&self.timings).enumerate().map(|(index, (spec, timing))| {
            let mut spec = Spec::clone(spec);
            design.finish(
                &mut spec,
                &self.data.labels.names,
                timing,
                &added,
                self.options.training.pseudocounts.transition,
            );
            spec.front_end = design.front_end(self.measured)?;
            spec.check().map(|()| self.fold(index, spec))
        });
        each.collect()
    }

    /// Each fold's plain model, with the chain that it learns by itself.
    pub fn plain_folds(&self, uses_all: bool) -> Result<Vec<Fold>> {
        let specs = self.learn(&Design::plain(self.data.labels.names.len()), uses_all)?.specs;
        Ok(specs.into_iter().enumerate().map(|(index, spec)| self.fold(index, spec)).collect())
    }

    /// How the filter's labels and the best path's compare with the true ones.
    fn compare(data: &DataSet, run: &dyn Run, sequences: &[Sequence]) -> Result<[Confusions; 2]> {
        let [mut now, mut later] = <[Confusions; 2]>::default();
        let (mut filter, mut belief) = (run.filter(), vec![0.0; data.labels.names.len()]);
        for Sequence { rows, .. } in sequences {
            let (values, path) = (data.slice(rows), run.viterbi(data.slice(rows))?.found);
            for (step, (row, &state)) in values.chunks(data.columns.len()).zip(&path).enumerate() {
                filter.push(row, step == 0)?;
                filter.belief(&mut belief)?;
                let truth = data.label(rows.start + step);
                now.follow(step == 0, truth, Some(crate::decode::likeliest(&belief).into()));
                later.follow(step == 0, truth, Some(state.into()));
            }
        }
        now.end();
        later.end();
        Ok([now, later])
    }

    /// How a plain model does on rows that it draws itself, which is how it would do if it were true.
    pub fn grade_own_rows(&self, spec: &Spec) -> Result<Marks> {
        let (mut data, compiled) = (self.data.head(), Compiled::one(spec)?);
        sample(spec, self.options.seed, |Drawn { state, values }| {
            data.values.extend(values);
            data.row_labels.push(Some(state as u16));
            Ok(if data.rows() < DRAWN_ROWS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })?;
        let all = Sequence { name: String::new(), class: None, rows: 0..DRAWN_ROWS };
        Ok(Marks::of(&Self::compare(&data, &*compiled.runner()?, &[all])?, data.labels.names.len()))
    }

    pub fn grade(&self, folds: &[Fold]) -> Result<Graded> {
        let each = judge(
            folds,
            Arithmetic::Floats,
            |_| {},
            |run, sequences| Self::compare(&self.data, run, sequences),
        )?;
        let (labels, mut all) = (self.data.labels.names.len(), <[Confusions; 2]>::default());
        let marks = each.iter().map(|own| Marks::of(own, labels)).collect();
        for own in each {
            all.iter_mut().zip(own).for_each(|(all, own)| all.merge(own));
        }
        let file =
            ModelFile::new(Vec::new(), folds.first().context("there are no folds")?.models.clone());
        let filter = &footprint(&file, false)?.streams[0];
        Ok(Graded {
            marks: Marks::of(&all, labels),
            folds: marks,
            flash: filter.flash,
            ram: filter.ram,
        })
    }
}

/// What training knows besides the log.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub kinds: &'a [Kind],
    pub measured: &'a Measured,
    pub options: &'a Options,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}
