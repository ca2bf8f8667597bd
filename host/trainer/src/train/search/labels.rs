//! Chooses the design for a log with labels.
//!
//! It tries a few designs of each sort. From each of the best few, it changes one choice at a time while that helps. A
//! design's *loss* is its held-out error, raised a little for its flash and its cycles.

use super::bench::{Bench, Given, Graded, Marks, Weights};
use super::folds::Layout;
use super::recipe::{Recipe, Space};
use crate::data::DataSet;
use crate::decode::DEFAULT_LAG;
use crate::model::Transform;
use crate::train::design::Design;
use crate::train::learn::Progress;
use crate::train::options::Kind;
use crate::train::timing::Timing;
use anyhow::Result;
use rayon::prelude::*;
use uhmm::raw::front_end::MAX_COLUMNS;

const FOLDS: usize = 3;
/// The most values of a log that designs are tried on, and the most cycles of a device that all of a search may stand for.
const MOST_VALUES: usize = 1_200_000;
const MOST_WORK: f64 = 2e11;
/// What trying a design costs for each row, in cycles, besides its own.
const OVERHEAD: f64 = 1000.0;
/// The plain model stays unless another scores so much more, and somewhat more in most folds.
const CLEAR_GAIN: f64 = 0.02;
/// Its macro-F1 must also be so much above that of a guess.
const BEYOND_GUESSING: f64 = 0.1;
/// The share of its error that a model must take away for each KB of its tables, and for each doubling of its cycles.
const KILOBYTE: f64 = 0.015;
const DOUBLING: f64 = 0.025;
/// Labels are parts of a rhythm if they are brief, and the levels alone give a macro-F1 below this.
const TELLING_LEVELS: f64 = 0.75;
/// The cycles of any push, beside which a small model's own are nothing.
const LEAST_CYCLES: f64 = 200.0;
/// So many starts with different features are followed, if they score within so much of the best.
const FOLLOWED: usize = 4;
const NEAR: f64 = 0.1;
/// A change must take away this share of the loss.
const LEAST_GAIN: f64 = 0.002;
/// Each label needs so many rows for anything to be told from chance.
const FEWEST_ROWS: usize = 30;
/// Rows without a label must gain so much to be used.
const UNLABELLED_GAIN: f64 = 0.002;

/// A design that has been tried.
#[derive(Clone)]
pub struct Tried {
    recipe: Recipe,
    pub design: Design,
    pub graded: Graded,
}

/// What a search has found.
pub struct Found {
    pub design: Design,
    /// The designs that matter, if there was a choice: the simplest, and where each start led.
    pub shown: Vec<Tried>,
    /// Whether rows without a label are to be learnt from.
    pub uses_all: bool,
    /// The visits that it was judged on, if those were not the log's own. A model's chain is then for those.
    pub timing: Option<Timing>,
    pub weights: Weights,
}

impl Tried {
    /// About how many cycles a reading takes on a Cortex-M4F, by the figures of docs/performance.md.
    fn cycles(&self, columns: usize) -> f64 {
        let Design { features, block, .. } = &self.design;
        let others =
            features.before.iter().filter(|own| own.transform != Transform::Magnitude).count();
        let signals = columns + usize::from(features.before.len() > others);
        let front_end = match (others, features.has_blocks()) {
            _ if features.is_raw() => 0,
            (0, true) if columns <= 6 => 60 * signals + 60 * (signals - columns),
            (_, has_blocks) => 150 + (40 + 30 * others + 80 * usize::from(has_blocks)) * signals,
        };
        let step =
            1.1 * self.graded.flash as f64 + if features.has_blocks() { 2000.0 } else { 0.0 };
        front_end as f64 + step / f64::from(*block)
    }

    fn loss(&self, space: &Space) -> f64 {
        let doublings = libm::log2(1.0 + self.cycles(space.columns) / LEAST_CYCLES);
        let cost = KILOBYTE * self.graded.flash as f64 / 1024.0 + DOUBLING * doublings;
        self.graded.marks.error(Weights::for_visits_of(space.briefest())) * (1.0 + cost)
    }

    /// Whether it is better than the plain design, by more than chance would explain. If that `suits` the log, a
    /// filter that is only steadier is not enough, since any model's can be steadied at the price of delay.
    fn beats(&self, plain: &Self, suits: bool) -> bool {
        let (own, other) = (&self.graded, &plain.graded);
        let gain = |own: &Marks, other: &Marks| {
            (own.mean() - other.mean()).min(if suits {
                (own.path.score() - other.path.score()).max(own.filter.rows - other.filter.rows)
            } else {
                f64::MAX
            })
        };
        let wins = own
            .folds
            .iter()
            .zip(&other.folds)
            .filter(|(own, other)| gain(own, other) > CLEAR_GAIN / 4.0);
        let guessing = 1.0 / self.design.hidden.len() as f64;
        own.marks.path.rows > guessing + BEYOND_GUESSING
            && gain(&own.marks, &other.marks) > CLEAR_GAIN
            && 2 * wins.count() > own.folds.len()
    }
}

struct Search<'a> {
    bench: &'a Bench<'a>,
    space: &'a Space<'a>,
    progress: &'a (dyn Fn(Progress) + Sync),
    /// Every design so far, and those that gave a model.
    seen: Vec<Design>,
    tried: Vec<Tried>,
    work: f64,
}

impl Search<'_> {
    /// Tries those that are new, while there is work to spare. One that fails is no candidate.
    fn attempt(&mut self, recipes: Vec<Recipe>) {
        let mut new = Vec::new();
        for recipe in recipes.into_iter().filter(|_| self.work < MOST_WORK) {
            if let Some(design) = self.space.design(&recipe).filter(|own| !self.seen.contains(own))
            {
                self.seen.push(design.clone());
                new.push((recipe, design));
            }
        }
        let each = new.into_par_iter().filter_map(|(recipe, design)| {
            (self.progress)(Progress::Candidate);
            let graded = self.bench.grade(&self.bench.folds(&design).ok()?).ok()?;
            Some(Tried { recipe, design, graded })
        });
        for own in each.collect::<Vec<_>>() {
            self.work +=
                self.bench.data.rows() as f64 * (OVERHEAD + own.cycles(self.space.columns));
            self.tried.push(own);
        }
    }

    /// The first with the least loss.
    fn best<'t>(&self, all: impl Iterator<Item = &'t Tried>) -> Option<Tried> {
        let loss = |own: &Tried| own.loss(self.space);
        all.reduce(|best, own| if loss(own) < loss(best) { own } else { best }).cloned()
    }

    /// Changes one choice at a time, until none helps.
    fn improve(&mut self, mut own: Tried) -> Tried {
        let (mut choices, mut idle) = (Space::CHOICES.iter().cycle(), 0);
        while let Some(choice) = choices.next().filter(|_| idle < Space::CHOICES.len()) {
            let recipes = choice(self.space, &own.recipe);
            let designs = Vec::from_iter(recipes.iter().map(|recipe| self.space.design(recipe)));
            self.attempt(recipes.clone());
            let place = |own: &Tried| {
                designs.iter().position(|design| design.as_ref() == Some(&own.design))
            };
            let best = self.best(self.tried.iter().filter(|own| place(own).is_some()));
            idle += 1;
            if let Some(best) = best
                .filter(|best| best.loss(self.space) < own.loss(self.space) * (1.0 - LEAST_GAIN))
            {
                // Another recipe may have led to that design.
                let recipe = place(&best).map_or(own.recipe, |place| recipes[place].clone());
                (own, idle) = (Tried { recipe, ..best }, 0);
            }
        }
        own
    }

    /// The designs to show, of which the last is kept.
    fn run(&mut self) -> Vec<Tried> {
        self.attempt(vec![self.space.simplest()]);
        let Some(simplest) = self.tried.first().cloned() else { return Vec::new() };
        let (is_plain, marks) = (simplest.design.is_plain(), simplest.graded.marks);
        if is_plain && marks.mean() + CLEAR_GAIN >= 1.0 {
            return vec![simplest];
        }
        // A plain model suits a log if its filter does as well there as on rows that it draws itself.
        let drawn = || self.bench.grade_own_rows(&self.bench.folds(&simplest.design)?[0].models[0]);
        let suits = is_plain
            && drawn()
                .is_ok_and(|own| marks.filter.score() + 2.0 * CLEAR_GAIN > own.filter.score());
        if suits && marks.path.score() + CLEAR_GAIN >= 1.0 {
            return vec![simplest];
        }
        self.attempt(self.space.starts());
        let is_rival = |own: &&Tried| !is_plain || own.beats(&simplest, suits);
        let mut starts = Vec::from_iter(self.tried.iter().filter(is_rival).cloned());
        starts.sort_by(|a, b| a.loss(self.space).total_cmp(&b.loss(self.space)));
        let Some(first) = starts.first().map(|own| own.graded.marks.mean()) else {
            return vec![simplest];
        };
        let mut followed = Vec::<Tried>::new();
        for own in starts.into_iter().filter(|own| own.graded.marks.mean() + NEAR > first) {
            let is_new = followed.iter().all(|other| other.design.features != own.design.features);
            followed.extend((is_new && followed.len() < FOLLOWED).then_some(own));
        }
        let mut all = Vec::from_iter(followed.into_iter().map(|own| self.improve(own)));
        all.extend(self.best(self.tried.iter().filter(is_rival)));
        all.retain(|own| is_rival(&own));
        all.sort_by(|a, b| b.loss(self.space).total_cmp(&a.loss(self.space)));
        all.insert(0, simplest);
        all.dedup_by(|a, b| a.design == b.design);
        all
    }
}

/// Whether a column is a measurement, or a switch whose symbols are its numbers.
pub fn is_number(log: &DataSet, kinds: &[Kind], column: usize) -> bool {
    matches!(kinds[column], Kind::Gaussian | Kind::Poisson)
        || log.symbols[column].names == ["0", "1"]
}

/// Whether rows without a label help the plain model. If few labelled rows have a labelled neighbour,
/// only the others can teach it its chain, and they need only do no harm.
fn help(bench: &Bench) -> Result<bool> {
    let runs = bench.data.labelled_runs(&bench.data.sequences);
    let are_scattered = runs.iter().map(|own| own.rows.len()).sum::<usize>() < 2 * runs.len();
    let [without, with] = [false, true].map(|uses_all| bench.grade(&bench.plain_folds(uses_all)?));
    let gain = with?.marks.mean() - without?.marks.mean();
    Ok(gain > if are_scattered { -CLEAR_GAIN } else { UNLABELLED_GAIN })
}

pub fn choose(
    log: &DataSet,
    given @ Given { kinds, measured, options, progress }: Given,
) -> Result<Found> {
    let (labels, columns, timing) =
        (log.labels.names.len(), log.columns.len(), Timing::new(log, &log.sequences));
    let are_numbers = (0..columns).all(|column| is_number(log, kinds, column));
    let is_measured = kinds.iter().all(|&kind| kind == Kind::Gaussian);
    let mut space = Space {
        options,
        columns,
        durations: (0..labels).map(|label| timing.duration(label)).collect(),
        may_rest: (0..labels).map(|label| timing.rests(label)).collect(),
        is_measured: is_measured && options.searches(),
        has_front_end: are_numbers && columns <= MAX_COLUMNS,
        has_magnitude: is_measured && measured.are_axes(),
        has_logarithm: measured.are_positive(),
        is_rhythmic: false,
        has_visits: true,
    };
    space.has_front_end &= kinds.contains(&Kind::Gaussian) && options.searches();
    let simplest = space.design(&space.simplest()).expect("it has only what the options ask for");
    let mut found = Found {
        uses_all: simplest.is_plain(),
        design: simplest,
        shown: Vec::new(),
        timing: None,
        weights: Weights::for_visits_of(0.0),
    };
    let mut rows = vec![0; labels];
    log.row_labels.iter().flatten().for_each(|&label| rows[usize::from(label)] += 1);
    let has_choice =
        options.searches() || options.states.as_ref().is_some_and(|range| range.len() > 1);
    if !has_choice || rows.iter().filter(|&&own| own >= FEWEST_ROWS).count() < 2 {
        return Ok(found);
    }
    progress(Progress::Choosing);
    let bench = Bench::new(log, Layout { folds: FOLDS, most_rows: MOST_VALUES / columns }, given);
    if !bench.has_visits {
        let timing = found.timing.insert(Timing::new(&bench.data, &bench.data.sequences));
        (space.has_visits, space.durations) =
            (false, (0..labels).map(|label| timing.duration(label)).collect());
    }
    found.weights = Weights::for_visits_of(space.briefest());
    let plain = || bench.folds(&found.design).and_then(|folds| bench.grade(&folds));
    space.is_rhythmic = space.briefest() <= DEFAULT_LAG as f64
        && plain().is_ok_and(|own| own.marks.path.rows < TELLING_LEVELS);
    let mut search = Search {
        bench: &bench,
        space: &space,
        progress,
        seen: Vec::new(),
        tried: Vec::new(),
        work: 0.0,
    };
    found.shown = search.run();
    found.design = found.shown.last().map_or(found.design, |kept| kept.design.clone());
    found.uses_all = found.design.is_plain()
        && (!log.row_labels.contains(&None) || help(&bench).unwrap_or(true));
    Ok(found)
}
