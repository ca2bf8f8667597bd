//! A model with the right names, shape and codebook, that has learnt nothing else yet.

use super::k_means::k_means;
use super::{Arguments, Kind, order};
use crate::input::{Labels, Log};
use crate::model_file::{Emission, Spec};
use crate::output::{count, some_of};
use anyhow::{Result, bail, ensure};
use uhmm::Random;

const DEFAULT_CENTRES: u8 = 16;
/// Only a spotter may leave its number of states unsaid.
const SPOTTER_STATES: u16 = 8;

/// Numbers the symbols in order, and refuses those that look like measurements.
fn symbols(arguments: &Arguments, log: &mut Log) -> Result<Vec<String>> {
    if let Some(values) = order::values(&log.symbols) {
        let fractional = values.iter().any(|value| value.fract() != 0.0);
        let (measured, insist) = match arguments.emission {
            Some(_) => (fractional && values.len() > 32, ""),
            None => (
                fractional || values.len() > 32,
                ". If they are symbols, say --emission categorical",
            ),
        };
        let first = log.values.iter().position(|&symbol| {
            !symbol.is_nan() && (!fractional || values[symbol as usize].fract() != 0.0)
        });
        if let Some(row) = first.filter(|_| measured) {
            let cause = format!(
                "{} look like measurements, not symbols: use --emission gaussian or --emission codebook{insist}",
                count(values.len(), "different number")
            );
            bail!(log.fault(row, cause));
        }
    }
    let numbers = order::sort(&mut log.symbols);
    log.values
        .iter_mut()
        .filter(|value| !value.is_nan())
        .for_each(|value| *value = numbers[*value as usize] as f32);
    Ok(log.symbols.names.clone())
}

/// A classifier's states, in the order of its columns.
fn classifier_states(arguments: &Arguments, log: &Log, labels: &Labels) -> Result<Vec<String>> {
    let columns = &log.columns;
    ensure!(columns.len() <= uhmm::MAX_STATES, "a classifier has at most 256 columns");
    ensure!(
        arguments.states.is_none_or(|states| usize::from(states) == columns.len()),
        "a classifier has a column for each state, so --states must be {}",
        columns.len()
    );
    // A column is named for its state, perhaps after a prefix: walk, p_walk, prob_walk.
    let label_of = |column: &String| {
        let column = column.to_lowercase();
        let fits = |label: &&String| {
            column.strip_suffix(&label.to_lowercase()).is_some_and(|prefix| {
                !prefix.ends_with(char::is_alphabetic) || label.starts_with(char::is_numeric)
            })
        };
        labels.names.iter().filter(fits).max_by_key(|label| label.len()).cloned()
    };
    let own_name = |column: &String| {
        column.strip_prefix("p_").filter(|name| !name.is_empty()).unwrap_or(column).to_owned()
    };
    let states: Vec<String> =
        columns.iter().map(|column| label_of(column).unwrap_or_else(|| own_name(column))).collect();
    let distinct = (1..states.len()).all(|index| !states[..index].contains(&states[index]));
    ensure!(
        distinct || !labels.names.is_empty(),
        "{}: two of the classifier's columns are named for the same state: {}",
        log.file,
        some_of(columns)
    );
    if distinct && labels.names.iter().all(|label| states.contains(label)) {
        return Ok(states);
    }
    ensure!(
        order::values(labels).is_some() && labels.names.len() == columns.len(),
        "{}: name each of the classifier's columns for its state, as in p_STATE. The states are {}, and the columns {}",
        log.file,
        some_of(&labels.names),
        some_of(columns)
    );
    Ok(labels.names.clone())
}

/// A classifier's priors are not in the log, but its outputs average to them on data like its own.
fn mean_outputs(log: &Log) -> Vec<f32> {
    let mut sums = vec![1.0; log.columns.len()];
    let rows = log.observations(&(0..log.count())).flatten();
    for row in rows.filter(|row| !row.iter().any(|output| output.is_nan())) {
        sums.iter_mut()
            .zip(row)
            .for_each(|(sum, &output)| *sum += f64::from(output.clamp(0.0, 1.0)));
    }
    let total: f64 = sums.iter().sum();
    sums.iter().map(|sum| (sum / total) as f32).collect()
}

pub fn model(
    arguments: &Arguments,
    log: &mut Log,
    kind: Kind,
    random: &mut Random,
) -> Result<Spec> {
    let mut labels = log.labels.clone();
    order::sort(&mut labels);
    ensure!(
        labels.names.len() <= uhmm::MAX_STATES,
        "{}: --state has {} different labels, and a model has at most 256 states",
        log.file,
        labels.names.len()
    );
    ensure!(
        arguments.state.is_none() || !labels.names.is_empty(),
        "{}: the column of --state is empty",
        log.file
    );
    let states = match arguments.states {
        _ if kind == Kind::Classifier => classifier_states(arguments, log, &labels)?,
        None if arguments.state.is_some() => labels.names,
        states => (0..states.unwrap_or(SPOTTER_STATES)).map(|state| format!("s{state}")).collect(),
    };
    let (n, columns) = (states.len(), log.columns.clone());
    let even = |width: usize| vec![vec![1.0 / width as f32; width]; n];
    let emission = match kind {
        Kind::Categorical => symbols(arguments, log).map(|symbols| Emission::Categorical {
            columns,
            probabilities: even(symbols.len()),
            symbols,
        })?,
        Kind::Classifier => {
            Emission::Classifier { columns, priors: mean_outputs(log), floor: uhmm::DEFAULT_FLOOR }
        }
        Kind::Gaussian => {
            let all = k_means(log.observations(&(0..log.count())).flatten(), 1, true, random)?;
            Emission::Gaussian {
                columns,
                means: vec![all.centres; n],
                variances: vec![all.weights.iter().map(|weight| 1.0 / weight).collect(); n],
                ranges: Vec::new(),
            }
        }
        Kind::Codebook => {
            let symbols = arguments.symbols.unwrap_or(DEFAULT_CENTRES).into();
            let found = k_means(
                log.observations(&(0..log.count())).flatten(),
                symbols,
                arguments.standardize,
                random,
            )?;
            let centres = found.centres.chunks(columns.len()).map(<[f32]>::to_vec).collect();
            Emission::Codebook {
                columns,
                centres,
                weights: found.weights,
                ranges: Vec::new(),
                probabilities: even(symbols),
            }
        }
    };
    Ok(Spec::new(states, even(n).remove(0), even(n), emission))
}

/// Makes a chain start in its first state, and only stay or move on to the next.
pub fn make_left_right(spec: &mut Spec) {
    let last = spec.states.len() - 1;
    let only = |state: usize| (0..=last).map(move |other| f32::from(other == state));
    let row = |state| {
        only(state).zip(only(last.min(state + 1))).map(|(stay, on)| stay.midpoint(on)).collect()
    };
    (spec.start, spec.transition) = (only(0).collect(), (0..=last).map(row).collect());
}

/// Lets a left-to-right chain end in its last state, and in any that `rows` cannot get beyond.
pub fn make_end(spec: &mut Spec, rows: usize) {
    let (states, first) = (spec.states.len(), rows.clamp(1, spec.states.len()) - 1);
    spec.end =
        (0..states).map(|state| f32::from(state >= first) / (states - first) as f32).collect();
}
