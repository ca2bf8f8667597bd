//! How long labels last, and which follow which. A model that is not plain gets its phases and its chain from this.

use crate::data::{DataSet, Sequence};
use crate::kinds::Rows;
use crate::model::{KEPT_OUT, SKIPS};
use std::ops::Range;

/// A change of label that was never seen is kept out, once the first has ended so many times for each other label.
const CONVINCING: usize = 10;
/// A label with no overlong visit lends one in so many to teach its rest, which lasts as long as so many visits.
const LENT: usize = 8;
/// A rest that has fewer rows of its own is taught so.
const FEWEST_RESTING: usize = 30;
/// A Gaussian's standard deviation, over its median absolute deviation.
const DEVIATIONS: f64 = 1.48;

/// A visit is *overlong* if it is so many deviations above the median, and at least twice that.
const OVERLONG: f64 = 6.0;

/// The states behind one label that have emissions of their own.
#[derive(Clone, Default)]
pub struct Path {
    /// A visit passes through each in turn.
    pub phases: Vec<usize>,
    /// An overlong visit then stays here, as a walker who stands still does between steps.
    pub rest: Option<usize>,
}

/// A run of one label. Rows with none may lie within it.
struct Visit {
    label: usize,
    rows: Range<usize>,
    /// The label that follows it in its sequence.
    next: Option<usize>,
    is_first: bool,
}

impl Visit {
    /// How many of its rows come before it rests.
    fn active_rows(&self, usual: Duration) -> usize {
        let limit = usual.median + usual.median.max(OVERLONG * usual.deviation);
        match self.rows.len() {
            rows if rows as f64 <= limit => rows,
            _ if self.is_first => 0,
            _ => usual.median as usize,
        }
    }
}

/// The visits of some sequences, in order.
pub struct Timing {
    visits: Vec<Visit>,
    labels: usize,
}

/// The rows of a label's usual visit, and how much they vary.
#[derive(Clone, Copy)]
pub struct Duration {
    pub median: f64,
    deviation: f64,
}

impl Duration {
    /// The states in a row whose total has this mean and this variance, with a step for each `block` rows.
    pub fn states(self, block: u32) -> f64 {
        let [mean, deviation] = [self.median, self.deviation].map(|rows| rows / f64::from(block));
        mean * mean / (mean + deviation * deviation)
    }
}

fn median(values: &mut [f64]) -> f64 {
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

impl Timing {
    pub fn new<'a>(data: &DataSet, sequences: impl IntoIterator<Item = &'a Sequence>) -> Self {
        let mut visits = Vec::<Visit>::new();
        for Sequence { rows, .. } in sequences {
            let before = visits.len();
            for (row, label) in rows.clone().filter_map(|row| Some((row, data.label(row)?))) {
                let is_first = visits.len() == before;
                match visits[before..].last_mut() {
                    Some(last) if last.label == label => last.rows.end = row + 1,
                    last => {
                        last.into_iter().for_each(|last| last.next = Some(label));
                        visits.push(Visit { label, rows: row..row + 1, next: None, is_first });
                    }
                }
            }
        }
        Self { visits, labels: data.labels.names.len() }
    }

    fn of(&self, label: usize) -> impl Iterator<Item = &Visit> + Clone {
        self.visits.iter().filter(move |visit| visit.label == label)
    }

    /// The rows of each visit to a label.
    pub fn visits(&self, label: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        self.of(label).map(|visit| visit.rows.clone())
    }

    /// How often a label changes.
    pub fn changes(&self) -> usize {
        self.visits.iter().filter(|visit| visit.next.is_some()).count()
    }

    /// That of a label. A few whole visits cannot show that it is regular, so it is then taken to be geometric.
    pub fn duration(&self, label: usize) -> Duration {
        let length = |visit: &Visit| visit.rows.len() as f64;
        let is_whole = |visit: &&Visit| !visit.is_first && visit.next.is_some();
        let mut whole = Vec::from_iter(self.of(label).filter(is_whole).map(length));
        if whole.len() < CONVINCING {
            let mut all = Vec::from_iter(self.of(label).map(length));
            let median = if all.is_empty() { 1.0 } else { median(&mut all) };
            return Duration { median, deviation: median };
        }
        let middle = median(&mut whole);
        whole.iter_mut().for_each(|own| *own = (*own - middle).abs());
        Duration { median: middle, deviation: DEVIATIONS * median(&mut whole) }
    }

    /// Each visit to a label, with the rows that its phases share.
    fn active(&self, label: usize, rests: bool) -> impl Iterator<Item = (&Visit, usize)> + Clone {
        let usual = self.duration(label);
        self.of(label).map(move |visit| {
            (visit, if rests { visit.active_rows(usual) } else { visit.rows.len() })
        })
    }

    /// Whether a label has enough overlong visits to learn a rest from.
    pub fn rests(&self, label: usize) -> bool {
        self.resting_rows(label) >= FEWEST_RESTING
    }

    fn resting_rows(&self, label: usize) -> usize {
        self.active(label, true).map(|(visit, active)| visit.rows.len() - active).sum()
    }

    /// The state of each row of a visit, which is cut into equal phases. There is a path for each label.
    pub fn states(&self, rows: usize, paths: &[Path]) -> Vec<u16> {
        let mut states = vec![0; rows];
        for (label, Path { phases, rest }) in paths.iter().enumerate() {
            let lends = rest.is_some() && !self.rests(label);
            for (index, (visit, active)) in self.active(label, rest.is_some()).enumerate() {
                let active = if lends && index % LENT == 1 { 0 } else { active };
                for (place, state) in states[visit.rows.clone()].iter_mut().enumerate() {
                    let phase = || phases[(2 * place + 1) * phases.len() / (2 * active)];
                    *state = rest.filter(|_| place >= active).unwrap_or_else(phase) as u16;
                }
            }
        }
        states
    }

    /// How often a label was followed by each other.
    fn exits(&self, label: usize, unseen: f64) -> Vec<f64> {
        let mut exits = vec![0.0; self.labels];
        self.of(label).filter_map(|visit| visit.next).for_each(|next| exits[next] += 1.0);
        if exits.iter().sum::<f64>() < (CONVINCING * (self.labels - 1)) as f64 {
            (0..self.labels).filter(|&next| next != label).for_each(|next| exits[next] += unseen);
        }
        exits
    }

    /// The chain of those paths, with a step for each `block` rows. It starts in a state as often as it is there.
    /// A change that was never seen, but is not kept out, counts as `unseen`.
    pub fn chain(&self, paths: &[Path], block: usize, unseen: f64) -> Chain {
        let all = paths.iter().map(|own| own.phases.len() + own.rest.iter().len()).sum();
        let mut chain = Chain { start: vec![0.0; all], transition: vec![vec![KEPT_OUT; all]; all] };
        // A state has so many rows in all, and these are its counts of each next one.
        let mut set = |state: usize, rows: f64, nexts: Vec<(usize, f64)>| {
            let (row, ends) =
                (&mut chain.transition[state], nexts.iter().map(|own| own.1).sum::<f64>());
            let steps = (rows / block as f64).max(ends).max(1.0);
            for (next, count) in nexts.into_iter().chain([(state, steps - ends)]) {
                row[next] = ((count / steps) as f32).max(KEPT_OUT);
            }
            chain.start[state] = (rows + 1.0) as f32;
        };
        for (label, Path { phases, rest }) in paths.iter().enumerate() {
            let (exits, visits) = (self.exits(label, unseen), self.active(label, rest.is_some()));
            let ends: f64 = exits.iter().sum();
            let leaving = |times: f64| {
                let each = paths.iter().zip(&exits).filter(|(_, count)| **count > 0.0);
                Vec::from_iter(each.map(|(next, count)| (next.phases[0], times * count / ends)))
            };
            let rests = visits.clone().filter(|(visit, active)| *active < visit.rows.len()).count()
                as f64
                + unseen;
            let rows = visits.map(|(_, active)| active).sum::<usize>() as f64 / phases.len() as f64;
            // A rest that never came is kept out, and so is entered only on strong evidence.
            let entered = rest.filter(|_| self.rests(label));
            for (place, &state) in phases.iter().enumerate() {
                let last =
                    || [leaving(ends), Vec::from_iter(entered.map(|rest| (rest, rests)))].concat();
                set(
                    state,
                    rows,
                    phases.get(place + 1).map_or_else(last, |&next| {
                        [(next, ends)]
                            .into_iter()
                            .chain(
                                phases
                                    .get(place + 2)
                                    .map(|&later| (later, f64::from(SKIPS) * ends)),
                            )
                            .collect()
                    }),
                );
            }
            let resting = (self.resting_rows(label) as f64)
                .max(rests * LENT as f64 * self.duration(label).median);
            rest.iter().for_each(|&rest| set(rest, resting, leaving(rests)));
        }
        let total: f32 = chain.start.iter().sum();
        chain.start.iter_mut().for_each(|own| *own /= total);
        chain
    }
}

pub struct Chain {
    pub start: Vec<f32>,
    pub transition: Rows,
}
