//! A model with the right names, shape and codebook, that has learnt nothing else yet.

use super::k_means::{Clusters, k_means, moments};
use super::kinds::Kind;
use super::{Arguments, Covariance, order};
use crate::input::{Labels, Log};
use crate::model_file::{Emission, Quantised, Spec};
use crate::output::{count, some_of};
use anyhow::{Result, bail, ensure};
use std::ops::Range;
use uhmm::Random;

const DEFAULT_CENTRES: u8 = 16;
/// Only a spotter may leave its number of states unsaid.
const SPOTTER_STATES: u16 = 8;

/// Numbers the symbols in order, and refuses those that look like measurements.
fn sort_symbols(arguments: &Arguments, log: &mut Log, column: usize) -> Result<()> {
    if let Some(values) = order::values(&log.symbols[column]) {
        let fractional = values.iter().any(|value| value.fract() != 0.0);
        let (measured, insist) = match arguments.kind_of(&log.columns[column]) {
            Some(_) => (fractional && values.len() > 32, ""),
            None => (
                fractional || values.len() > 32,
                ". If they are symbols, say --emission categorical",
            ),
        };
        let first = log.column(column).position(|symbol| {
            !symbol.is_nan() && (!fractional || values[symbol as usize].fract() != 0.0)
        });
        if let Some(row) = first.filter(|_| measured) {
            let cause = format!(
                "{} look like measurements, not symbols: use --emission gaussian or --emission codebook{insist}",
                count(values.len(), "different number")
            );
            bail!(log.fault_in(row, &log.columns[column], cause));
        }
    }
    let numbers = order::sort(&mut log.symbols[column]);
    log.renumber(column, &numbers);
    Ok(())
}

/// A classifier's states, in the order of its columns.
fn classifier_states(wanted: Option<u16>, log: &Log, labels: &Labels) -> Result<Vec<String>> {
    let (columns, count) = (&log.columns, log.columns.len().max(2));
    ensure!(columns.len() <= uhmm::MAX_STATES, "a classifier has at most 256 columns");
    ensure!(
        wanted.is_none_or(|states| usize::from(states) == count),
        "a classifier has a column for each state, or one for two, so --states must be {count}"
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
    let mut states: Vec<String> =
        columns.iter().map(|column| label_of(column).unwrap_or_else(|| own_name(column))).collect();
    if let [only] = &states[..] {
        let other = labels.names.iter().find(|label| *label != only).cloned();
        states.insert(0, other.unwrap_or_else(|| format!("not_{only}")));
    }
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
        order::values(labels).is_some() && labels.names.len() == count,
        "{}: name each of the classifier's columns for its state, as in p_STATE. The states are {}, and the columns {}",
        log.file,
        some_of(&labels.names),
        some_of(columns)
    );
    Ok(labels.names.clone())
}

/// Turns a classifier's outputs into probabilities, if they are bytes, and says which kind.
fn dequantise(log: &mut Log) -> Result<Option<Quantised>> {
    let values = || log.values.iter().copied().filter(|value| !value.is_nan());
    let fits = |kind: &Quantised| values().all(|value| kind.probability(value).is_some());
    let Some(kind) = [Quantised::Uint8, Quantised::Int8]
        .into_iter()
        .find(fits)
        .filter(|_| values().any(|value| value.abs() > 1.0))
    else {
        return Ok(None);
    };
    // Several outputs share any factor, so it does not matter there.
    ensure!(
        log.columns.len() > 1 || values().any(|value| value.abs() > 100.0),
        "{}: these outputs could be out of 100 or out of 256. Give probabilities, from 0 to 1",
        log.file
    );
    log.values.iter_mut().for_each(|value| *value = kind.probability(*value).unwrap_or(f32::NAN));
    Ok(Some(kind))
}

/// A classifier's priors are not in the log, but its outputs average to them on data like its own.
fn mean_outputs(log: &Log) -> Vec<f32> {
    let mut sums = vec![1.0; log.columns.len().max(2)];
    for row in log
        .observations(&(0..log.count()))
        .flatten()
        .filter(|row| !row.iter().any(|output| output.is_nan()))
    {
        let outputs =
            row.iter().filter(|_| row.len() == 1).map(|only| 1.0 - only).chain(row.iter().copied());
        sums.iter_mut()
            .zip(outputs)
            .for_each(|(sum, output)| *sum += f64::from(output.clamp(0.0, 1.0)));
    }
    let total: f64 = sums.iter().sum();
    sums.iter().map(|sum| (sum / total) as f32).collect()
}

/// What blank models of any number of states share.
pub struct Blank {
    kinds: Vec<Kind>,
    codebook: Option<Clusters>,
    outputs: Option<Quantised>,
}

fn even(states: usize, width: usize) -> Vec<Vec<f32>> {
    vec![vec![1.0 / width as f32; width]; states]
}

fn with_even_chain(states: Vec<String>, emission: Emission) -> Spec {
    let transition = even(states.len(), states.len());
    Spec::new(states, transition[0].clone(), transition, emission)
}

/// A model that reads a log as another does, and has as many states.
pub fn like(other: &Spec) -> Spec {
    with_even_chain(other.states.clone(), other.emission.clone())
}

impl Blank {
    /// It gives the log's symbols and outputs their final values.
    pub fn new(arguments: &Arguments, log: &mut Log, kinds: Vec<Kind>) -> Result<Self> {
        for column in (0..kinds.len()).filter(|&column| kinds[column] == Kind::Categorical) {
            sort_symbols(arguments, log, column)?;
        }
        let codebook = (kinds[0] == Kind::Codebook).then(|| {
            let readings = Vec::from_iter(log.observations(&(0..log.count())).flatten());
            let count = arguments.symbols.unwrap_or(DEFAULT_CENTRES).into();
            k_means(&readings, count, arguments.standardize, &mut Random::new(arguments.seed))
        });
        let outputs = if kinds[0] == Kind::Classifier { dequantise(log)? } else { None };
        Ok(Self { kinds, codebook, outputs })
    }

    /// The part for some columns of one kind, in each of `n` states as the whole log is.
    fn part(&self, arguments: &Arguments, log: &Log, places: Range<usize>, n: usize) -> Emission {
        let (columns, ranges, resolutions) =
            (log.columns[places.clone()].to_vec(), Vec::new(), Vec::new());
        let (means, variances): (Vec<f32>, Vec<f32>) =
            places.clone().map(|column| moments(log.column(column))).unzip();
        let (size, is_full) = (arguments.mixtures.into(), arguments.covariance == Covariance::Full);
        match (self.kinds[places.start], &self.codebook) {
            (_, Some(Clusters { centres, weights })) => {
                let (centres, weights, probabilities) =
                    (centres.clone(), weights.clone(), even(n, centres.len()));
                Emission::Codebook { columns, centres, weights, ranges, resolutions, probabilities }
            }
            (Kind::Categorical, _) => {
                let symbols = log.symbols[places.start].names.clone();
                Emission::Categorical { columns, probabilities: even(n, symbols.len()), symbols }
            }
            (Kind::Classifier, _) => Emission::Classifier {
                columns,
                priors: mean_outputs(log),
                floor: uhmm::DEFAULT_FLOOR,
                outputs: self.outputs,
            },
            (Kind::Poisson, _) => Emission::Poisson {
                columns,
                rates: vec![means.iter().map(|mean| mean.max(1e-6)).collect(); n],
                ranges,
            },
            _ if arguments.shapes_gaussians() => {
                let row = |own: usize| {
                    (0..variances.len())
                        .map(|place| if place == own { variances[own] } else { 0.0 })
                        .collect()
                };
                let square = Vec::from_iter((0..variances.len()).filter(|_| is_full).map(row));
                Emission::Mixture {
                    columns,
                    weights: even(n, size),
                    means: vec![vec![means; size]; n],
                    covariances: vec![vec![square; size]; if is_full { n } else { 0 }],
                    variances: vec![vec![variances; size]; if is_full { 0 } else { n }],
                    ranges,
                }
            }
            _ => Emission::Gaussian {
                columns,
                means: vec![means; n],
                variances: vec![variances; n],
                ranges,
                resolutions,
            },
        }
    }

    /// One with the labels' states, or else so many.
    pub fn model(&self, arguments: &Arguments, log: &Log, count: Option<u16>) -> Result<Spec> {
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
        let states = match count {
            _ if self.kinds[0] == Kind::Classifier => classifier_states(count, log, &labels)?,
            None if arguments.state.is_some() => labels.names,
            _ => (0..count.unwrap_or(SPOTTER_STATES)).map(|state| format!("s{state}")).collect(),
        };
        let (mut places, is_full) = (0..0, arguments.covariance == Covariance::Full);
        let parts = self.kinds.chunk_by(|a, b| a == b && *a != Kind::Categorical).map(|run| {
            places = places.end..places.end + run.len();
            let fits = !is_full || run[0] != Kind::Gaussian || run.len() <= uhmm::parts::MAX_CORRELATED;
            ensure!(fits, "--covariance full is for at most 16 columns, and there are {}. Choose some with --observe", run.len());
            Ok(self.part(arguments, log, places.clone(), states.len()))
        });
        let emission = Emission::product(parts.collect::<Result<_>>()?);
        Ok(with_even_chain(states, emission))
    }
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
