//! Models for Baum-Welch to start from. Most guess a state for each row, and count.

use super::learn::{Learner, Path};
use crate::k_means::{Moments, k_means, moments};
use crate::kinds::Part;
use crate::model::Spec;
use anyhow::Result;
use uhmm::raw::{Topology, random_tables};
use uhmm::{PerTable, Random, Training};

/// What is clustered. States that last differ in blocks of rows, even where single rows overlap.
#[derive(Clone, Copy, PartialEq)]
enum View {
    /// Nothing: the tables are random.
    Random,
    /// Means, and how often each symbol comes.
    Levels,
    /// By their ranks, small levels lie as far apart as large ones.
    Ranks,
    /// So they do by their logarithms, however rare they are.
    Logs,
    Spreads,
    Both,
}

/// The views that are tried by turns, each with the rows in its blocks. 0 is the root of the log's length.
const OF_NUMBERS: [(View, usize); 8] = [
    (View::Levels, 1),
    (View::Ranks, 1),
    (View::Spreads, 8),
    (View::Levels, 4),
    (View::Logs, 1),
    (View::Both, 16),
    (View::Ranks, 4),
    (View::Levels, 0),
];
const OF_SYMBOLS: [(View, usize); 6] = [
    (View::Random, 1),
    (View::Levels, 8),
    (View::Levels, 0),
    (View::Random, 1),
    (View::Levels, 32),
    (View::Levels, 2),
];
/// A column's symbols share this many features.
const BINS: usize = 32;

/// Whatever the user's pseudocount is, a guess must not rule anything out.
const GUESSING: Training = Training { pseudocounts: PerTable::all(0.1), ..Training::DEFAULT };

/// Slices of time: equal at the first attempt, and uneven at later ones.
fn slices(learner: &Learner, states: usize, attempt: usize, random: &mut Random) -> Vec<Path> {
    let end = |end: usize| {
        (end as f32 + if attempt == 0 { 0.0 } else { random.uniform() - 0.5 }) / states as f32
    };
    let ends = Vec::from_iter((1..states).map(end));
    let state = |step: usize, len: usize| {
        ends.partition_point(|&end| end <= step as f32 / len as f32).min(step) as u8
    };
    let path = |len: usize| (0..len).map(|step| state(step, len)).collect();
    learner
        .sequences
        .iter()
        .map(|sequence| Path { rows: sequence.rows.clone(), states: path(sequence.rows.len()) })
        .collect()
}

/// Adds a block's features for one column, from its values that are there. `sorted` has all of the column's.
fn describe(
    values: &mut [f32],
    (symbols, sorted): (usize, &[f32]),
    view: View,
    features: &mut Vec<f32>,
) {
    let (first, share) = (features.len(), 1.0 / values.len() as f32);
    if symbols > 0 {
        features.resize(first + symbols.min(BINS), 0.0);
        values
            .iter()
            .for_each(|&symbol| features[first + symbol as usize % symbols.min(BINS)] += share);
    } else {
        for value in values.iter_mut().filter(|_| view == View::Ranks) {
            *value = sorted.partition_point(|other| other < value) as f32;
        }
        if let (View::Logs, Some(&least)) = (view, sorted.first()) {
            // The lowest tenth of the readings, or else the lowest step, is about one unit.
            let unit = sorted.partition_point(|&own| own <= least).max(sorted.len() / 10);
            let unit = sorted.get(unit).map_or(1.0, |own| own - least);
            values.iter_mut().for_each(|value| *value = libm::logf(*value - least + unit));
        }
        let Moments { mean, variance } = moments(values.iter().copied());
        features.extend((view != View::Spreads).then_some(mean));
        if matches!(view, View::Spreads | View::Both) {
            let is_flat = values.iter().all(|&value| value == values[0]);
            let span = sorted.last().zip(sorted.first()).map_or(0.0, |(high, low)| high - low);
            features.push(libm::logf(
                if is_flat { 0.0 } else { variance } + 1e-8 * span * span + 1e-30,
            ));
        }
    }
    if values.is_empty() {
        features[first..].fill(f32::NAN);
    }
}

/// Clusters blocks of `len` rows, and gives each row its block's cluster.
fn clusters(
    learner: &Learner,
    spec: &Spec,
    (view, len): (View, usize),
    random: &mut Random,
) -> Vec<Path> {
    let (data, sequences, width) =
        (learner.lessons.data, learner.sequences, spec.emission.columns().len());
    let rows = || sequences.iter().flat_map(|sequence| sequence.rows.clone());
    let parts = Vec::from_iter(spec.emission.by_column().map(|(part, _)| part));
    let there = |row: usize, column: usize| {
        Some(parts[column].steadied(data.values[row * width + column]))
            .filter(|value| !value.is_nan())
    };
    let columns =
        Vec::from_iter(spec.emission.by_column().enumerate().map(|(column, (part, _))| {
            let mut sorted = Vec::from_iter(
                rows().filter(|_| view != View::Levels).filter_map(|row| there(row, column)),
            );
            sorted.sort_unstable_by(f32::total_cmp);
            (part.symbols().len(), sorted)
        }));
    let blocks = Vec::from_iter(sequences.iter().flat_map(|sequence| {
        sequence.rows.clone().step_by(len).map(|first| first..sequence.rows.end.min(first + len))
    }));
    let (mut features, mut values) = (Vec::new(), Vec::new());
    for (block, (column, (symbols, sorted))) in
        blocks.iter().flat_map(|block| columns.iter().enumerate().map(move |own| (block, own)))
    {
        values.clear();
        values.extend(block.clone().filter_map(|row| there(row, column)));
        describe(&mut values, (*symbols, sorted), view, &mut features);
    }
    let readings = Vec::from_iter(features.chunks(features.len() / blocks.len()));
    let found = k_means(&readings, spec.states.len(), true, random);
    let mut states = readings
        .iter()
        .zip(&blocks)
        .scan(0, |state, (reading, block)| {
            *state = if reading.iter().all(|value| value.is_nan()) {
                *state
            } else {
                found.nearest(reading) as u8
            };
            Some(std::iter::repeat_n(*state, block.len()))
        })
        .flatten();
    sequences
        .iter()
        .map(|sequence| Path {
            rows: sequence.rows.clone(),
            states: states.by_ref().take(sequence.rows.len()).collect(),
        })
        .collect()
}

/// Puts the components of each state's mixtures among its rows.
fn place_components(learner: &Learner, spec: &mut Spec, paths: &[Path], random: &mut Random) {
    let states = spec.states.len();
    for (part, places) in spec.emission.parts_mut().filter(|(part, _)| part.has_components()) {
        let mut each = vec![Vec::new(); states];
        for Path { rows, states } in paths {
            for (row, &state) in learner.lessons.data.observations(rows).zip(states) {
                each[usize::from(state)].extend(row.map(|row| &row[places.clone()]));
            }
        }
        for (state, readings) in each.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            part.place_components(state, readings, random);
        }
    }
}

/// A blank model that has counted some paths. With `keeps_start`, they do not begin where sequences do.
pub fn from_paths(
    learner: &Learner,
    blank: &Spec,
    paths: &[Path],
    keeps_start: bool,
    random: &mut Random,
) -> Result<Spec> {
    let (mut spec, frozen) =
        (blank.clone(), PerTable { start: keeps_start, ..PerTable::all(false) });
    place_components(learner, &mut spec, paths, random);
    learner.count(&mut spec, paths, &Training { frozen, ..GUESSING }).map(|_| spec)
}

/// One of several starting points, each of which looks at the log in another way.
pub fn guessed(
    learner: &Learner,
    blank: &Spec,
    attempt: usize,
    left_right: bool,
    random: &mut Random,
) -> Result<Spec> {
    let (states, emission) = (blank.states.len(), &blank.emission);
    let has_numbers = emission.parts().iter().any(|part| part.symbols().is_empty());
    let views = if has_numbers { &OF_NUMBERS[..] } else { &OF_SYMBOLS[..] };
    let ((view, len), rows) = (
        views[attempt % views.len()],
        learner.sequences.iter().map(|own| own.rows.len()).sum::<usize>(),
    );
    // Each round has longer blocks, while there are still a few for each state.
    let len = if len == 0 { rows.isqrt() } else { len }
        * if len == 1 { 1 } else { 1 + attempt / views.len() % 4 };
    let paths = match view {
        _ if left_right => slices(learner, states, attempt, random),
        _ if view == View::Random || emission.is_classifier() => {
            return Ok(scattered(blank, random));
        }
        _ => clusters(learner, blank, (view, len.min(rows / (4 * states)).max(1)), random),
    };
    from_paths(learner, blank, &paths, false, random)
}

/// Random tables, for a model with only symbols or a classifier.
fn scattered(blank: &Spec, random: &mut Random) -> Spec {
    let (mut spec, states) = (blank.clone(), blank.states.len());
    let mut transition = vec![0.0; states * states];
    for (part, _) in spec.emission.parts_mut() {
        let symbols = part.symbols().len();
        let mut table = vec![0.0; states * symbols];
        random_tables(
            Topology::Dense,
            symbols,
            &mut spec.start,
            &mut transition,
            &mut table,
            random,
        );
        part.set_tables(&mut table.into_iter());
    }
    spec.transition = transition.chunks(states).map(<[f32]>::to_vec).collect();
    spec
}

/// The states whose emissions are the same as another's. Baum-Welch may never tell those apart.
pub fn twins(spec: &Spec) -> Vec<usize> {
    let (tables, states) = (spec.emission.tables(), spec.states.len());
    let own = |state: usize| {
        tables.iter().map(move |table| table.chunks(table.len() / states).nth(state))
    };
    let is_twin =
        |&state: &usize| (0..states).any(|other| other != state && own(state).eq(own(other)));
    (0..states).filter(|_| !tables.is_empty()).filter(is_twin).collect()
}

/// Whether there are several states, and they all have the same emissions.
pub fn is_flat(spec: &Spec) -> bool {
    let is_even = |table: &Vec<f32>| {
        table.iter().zip(&table[table.len() / spec.states.len()..]).all(|(a, b)| a == b)
    };
    !twins(spec).is_empty() && spec.emission.tables().iter().all(is_even)
}

/// A model whose twins have been moved apart at random.
pub fn perturbed(spec: &Spec, random: &mut Random) -> Spec {
    let (mut moved, twins) = (spec.clone(), twins(spec));
    for (part, _) in moved.emission.parts_mut() {
        twins.iter().for_each(|&state| part.perturb(state, random));
    }
    moved
}

/// Gives every start, transition and symbol a slight chance.
pub fn soften(spec: &mut Spec) {
    let has_symbols = |(part, _): &(&mut Part, _)| !part.symbol_table().is_empty();
    let symbols = spec
        .emission
        .parts_mut()
        .filter(has_symbols)
        .flat_map(|(part, _)| part.distributions_mut());
    let all = spec.transition.iter_mut().chain([&mut spec.start]).chain(symbols);
    all.flatten().for_each(|probability| *probability = probability.max(1e-7));
}
