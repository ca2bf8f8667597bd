//! A monitor's states: the fewest that predict held-out readings about as well as any.
//!
//! A running level follows drift and slow waves, so only levels that a machine jumps between earn a state.

use super::habits::Series;
use crate::data::DataSet;
use crate::decode::likeliest;
use crate::image::Compiled;
use crate::k_means::moments;
use crate::kinds::{Emission, Gaussian, Part};
use crate::model::Spec;
use crate::train::blank::Blank;
use crate::train::fit::Job;
use crate::train::lessons::Lessons;
use crate::train::options::Kind;
use crate::train::trainer::Trainer;
use anyhow::Result;
use std::ops::Range;

/// The most states that are tried, and the most states times columns.
const MOST_STATES: usize = 8;
const MOST_GAUSSIANS: usize = 48;
/// It stops once so many counts in a row have gained nothing.
const PATIENCE: usize = 2;
/// Each further state must gain so many nats a row.
const LEAST_GAIN: f64 = 0.1;
/// A machine's modes last at least so many rows on average. Briefer states only follow a sensor's noise.
const LEAST_DWELL: usize = 5;
/// A fault is at most one of so many parts of a healthy log.
const FAULT_PARTS: usize = 20;

/// A number of states that has been tried.
pub struct States {
    pub spec: Spec,
    /// The filter's state at each row.
    pub path: Vec<u8>,
    /// The sum of the columns' [errors](Series::log_error).
    log_error: f64,
}

impl States {
    /// The rows of a state that is little more than one brief visit. A fault would get such a state.
    pub fn lone_visit(&self) -> Option<Range<usize>> {
        let mut rows = vec![0; self.spec.states.len()];
        self.path.iter().for_each(|&state| rows[usize::from(state)] += 1);
        let mut end = 0;
        self.path.chunk_by(|a, b| a == b).find_map(|visit| {
            let (all, len) = (rows[usize::from(visit[0])], visit.len());
            end += len;
            (10 * len >= 9 * all && FAULT_PARTS * all <= self.path.len()).then_some(end - len..end)
        })
    }
}

/// A healthy log, and what is known of its columns.
pub struct Healthy<'a> {
    pub job: Job<'a>,
    pub data: &'a DataSet,
    /// Stretches that are held out in turn.
    pub parts: Vec<Range<usize>>,
    /// For each column, the least standard deviation, and whether it plainly drifts.
    pub floors: Vec<f32>,
    pub strays: Vec<bool>,
}

impl Healthy<'_> {
    pub fn series<'s>(&'s self, column: usize, spec: &Spec, path: &'s [u8]) -> Series<'s> {
        Series {
            data: self.data,
            column,
            path,
            states: spec.states.len(),
            floor: self.floors[column],
        }
    }

    /// A model in which the columns that drift are the same in every state.
    fn learn(&self, count: u16) -> Result<Spec> {
        let (data, states) = (self.data, usize::from(count));
        let whole =
            Vec::from_iter((0..data.columns.len()).map(|column| moments(data.column(column))));
        let (mut all, names) = (
            Gaussian::blank(&data.columns, &whole, states),
            (0..count).map(|own| format!("s{own}")),
        );
        let steady = Vec::from_iter((0..whole.len()).filter(|&column| !self.strays[column]));
        let mut spec = Spec::with_even_chain(names.collect(), Emission::new(Vec::new()));
        if count > 1 && !steady.is_empty() {
            let mut own = data.with_columns(&steady);
            let (options, kinds) = (self.job.options, vec![Kind::Gaussian; steady.len()]);
            let mut models = [Blank::new(&mut own, &kinds, options)?.model(&own, Some(count))?];
            let lessons = &Lessons::new(&own, &models)?;
            Trainer {
                options,
                lessons,
                is_new: &[true],
                is_spotter: false,
                progress: self.job.progress,
            }
            .learn(&mut models, &own.sequences)?;
            [spec] = models;
            for (state, (place, &column)) in
                (0..states).flat_map(|state| steady.iter().enumerate().map(move |own| (state, own)))
            {
                let found = spec.emission.parts()[0].moments(state, place);
                (all.means[state][column], all.variances[state][column]) =
                    (found.mean, found.variance);
            }
        }
        spec.emission = Emission::new(vec![Part::Gaussian(all)]);
        spec.emission.widen(&Vec::from_iter(self.floors.iter().map(|own| own * own)));
        Ok(spec)
    }

    fn attempt(&self, count: u16) -> Result<States> {
        let spec = self.learn(count)?;
        let (compiled, mut path, mut belief) =
            (Compiled::one(&spec)?, Vec::new(), vec![0.0; count.into()]);
        let run = compiled.runner()?;
        let mut filter = run.filter();
        for sequence in &self.data.sequences {
            for (step, row) in
                self.data.slice(&sequence.rows).chunks(self.data.columns.len()).enumerate()
            {
                filter.push(row, step == 0)?;
                filter.belief(&mut belief)?;
                path.push(likeliest(&belief));
            }
        }
        let each = (0..self.floors.len())
            .map(|column| self.series(column, &spec, &path).log_error(&self.parts));
        Ok(States { log_error: each.sum(), spec: spec.clone(), path })
    }

    pub fn choose_states(&self) -> Result<States> {
        let most = if self.strays.contains(&false) {
            (MOST_GAUSSIANS / self.floors.len()).clamp(2, MOST_STATES)
        } else {
            1
        };
        let mut counts = self.job.options.states.clone().unwrap_or(1..=most as u16);
        let cost = |own: &States| own.log_error + LEAST_GAIN * own.spec.states.len() as f64;
        let mut best = self.attempt(counts.next().unwrap_or(1))?;
        for count in counts {
            if usize::from(count) > best.spec.states.len() + PATIENCE {
                break;
            }
            let own = self.attempt(count)?;
            let lasts = own.path.chunk_by(|a, b| a == b).count() * LEAST_DWELL <= own.path.len();
            best = if lasts && cost(&own) < cost(&best) { own } else { best };
        }
        Ok(best)
    }
}
