//! Another model's outputs: a column for each state, or for two states only the second's.

use super::kind::{Cell, Component, Distribution, Kind, Quantised, Table};
use super::numbers::read;
use super::shapes::check_len;
use crate::data::DataSet;
use crate::finding::Finding;
use crate::labels::Labels;
use crate::text::some_of;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use uhmm::raw::{Input, Score, write_classifier};
use uhmm::{Error, Random};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Classifier {
    pub columns: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub priors: Vec<f32>,
    #[serde(default = "default_floor", deserialize_with = "read")]
    pub floor: f32,
    /// What a log holds, if not probabilities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Quantised>,
}

fn default_floor() -> f32 {
    uhmm::DEFAULT_FLOOR
}

impl Classifier {
    /// The one whose outputs a data set holds. It turns those into probabilities, if they are quantised.
    pub(crate) fn blank(data: &mut DataSet) -> Result<Self> {
        let outputs = dequantise(data)?;
        Ok(Self {
            columns: data.columns.clone(),
            priors: mean_outputs(data),
            floor: default_floor(),
            outputs,
        })
    }

    /// The core's record of it.
    pub(crate) fn record<S: Score>(&self) -> Result<Vec<u32>, Error> {
        let mut record = vec![0; 2 + self.priors.len()];
        write_classifier::<S>(&self.priors, self.floor, self.columns.len(), &mut record)?;
        Ok(record)
    }

    /// The names of its states, in the order of its columns. Those are the `labels`, if there are any.
    pub(crate) fn states(&self, labels: &Labels) -> Result<Vec<String>> {
        let columns = &self.columns;
        ensure!(columns.len() <= uhmm::MAX_STATES, "a classifier has at most 256 columns");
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
        let mut states: Vec<String> = columns
            .iter()
            .map(|column| label_of(column).unwrap_or_else(|| own_name(column)))
            .collect();
        if let [only] = &states[..] {
            let other = labels.names.iter().find(|label| *label != only).cloned();
            states.insert(0, other.unwrap_or_else(|| format!("not_{only}")));
        }
        let distinct = (1..states.len()).all(|index| !states[..index].contains(&states[index]));
        if distinct && labels.names.iter().all(|label| states.contains(label)) {
            return Ok(states);
        } else if labels.values().is_some() && labels.names.len() == states.len() {
            return Ok(labels.names.clone());
        }
        let (names, columns) = (some_of(&labels.names), some_of(columns));
        Err(Finding::of_data(match labels.names.is_empty() {
            true => format!("two of the classifier's columns are named for the same state: {columns}"),
            false => format!(
                "name each of the classifier's columns for its state, as in p_STATE. The states are {names}, and the columns {columns}"
            ),
        }).into())
    }
}

/// Whether each complete row is a softmax of this kind: several outputs whose probabilities sum to 1.
fn is_softmax(data: &DataSet, kind: Quantised) -> bool {
    let sum = |row: &[f32]| row.iter().map(|&own| kind.probability(own)).sum::<Option<f32>>();
    let mut sums = data.values.chunks(data.columns.len()).filter_map(sum).peekable();
    // Counted from -32768, any two small numbers would pass for even odds.
    let is_low = |&own: &f32| kind.probability(own).is_some_and(|probability| probability < 0.25);
    data.columns.len() > 1
        && data.values.iter().any(is_low)
        && sums.peek().is_some()
        && sums.all(|sum| (sum - 1.0).abs() < 0.05)
}

/// Turns outputs into probabilities, if they are quantised, and says which kind.
fn dequantise(data: &mut DataSet) -> Result<Option<Quantised>> {
    let values = || data.values.iter().copied().filter(|value| !value.is_nan());
    let fits = |kind: &Quantised| values().all(|value| kind.probability(value).is_some());
    // Almost any whole numbers fit in 16 bits, so those kinds need more evidence.
    let wide =
        [Quantised::Int16, Quantised::Int16Full].into_iter().filter(|&kind| is_softmax(data, kind));
    let Some(kind) = [Quantised::Uint8, Quantised::Int8]
        .into_iter()
        .chain(wide)
        .find(fits)
        .filter(|_| values().any(|value| value.abs() > 1.0))
    else {
        return Ok(None);
    };
    // Several outputs share any factor, so it does not matter there.
    ensure!(
        data.columns.len() > 1 || values().any(|value| value.abs() > 100.0),
        Finding::of_data(
            "these outputs could be percentages or uint8 values out of 256. Give probabilities, from 0 to 1"
        )
    );
    data.values.iter_mut().for_each(|value| *value = kind.probability(*value).unwrap_or(f32::NAN));
    Ok(Some(kind))
}

/// A classifier's priors are not in the data, but its outputs average to them on data like its own.
fn mean_outputs(data: &DataSet) -> Vec<f32> {
    let mut sums = vec![1.0; data.columns.len().max(2)];
    let rows = data.values.chunks(data.columns.len());
    for row in rows.filter(|row| !row.iter().any(|output| output.is_nan())) {
        let first = (row.len() == 1).then(|| 1.0 - row[0]);
        for (sum, output) in sums.iter_mut().zip(first.iter().chain(row)) {
            *sum += f64::from(output.clamp(0.0, 1.0));
        }
    }
    let total: f64 = sums.iter().sum();
    sums.iter().map(|sum| (sum / total) as f32).collect()
}

impl Kind for Classifier {
    fn name(&self) -> &'static str {
        "classifier"
    }

    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn columns_mut(&mut self) -> &mut Vec<String> {
        &mut self.columns
    }

    fn check(&mut self, states: &[String]) -> Result<()> {
        if (self.columns.len(), states.len()) != (1, 2) {
            check_len("\"columns\"", self.columns.len(), states.len(), "states")?;
        }
        check_len("\"priors\"", self.priors.len(), states.len(), "states")
    }

    fn requirement(&self, _: &str) -> String {
        "\"priors\" must be positive probabilities, and \"floor\" from 0 to 1".into()
    }

    fn distribution(&self, _: usize, _: &str) -> Option<Distribution<'_>> {
        Some(Distribution { name: "\"priors\"".into(), entries: &self.priors })
    }

    fn describe(&self, states: &[String]) -> Vec<Table> {
        let title = format!("Classifier, with a floor of {}", self.floor);
        vec![Table::new(title, states, &["prior".into()], std::slice::from_ref(&self.priors))]
    }

    fn input(&self) -> Input {
        Input::Classifier
    }

    fn outputs(&self) -> Option<Quantised> {
        self.outputs
    }

    fn cell(&self, value: f32) -> Cell<'_> {
        self.outputs.map_or(Cell::Number(value), |kind| Cell::Whole(kind.output(value)))
    }

    fn refusal(&self) -> Option<&'static str> {
        Some(
            "a classifier's outputs must be probabilities from 0 to 1, or their quantised integers. Apply softmax to logits, and leave other columns out with --observe",
        )
    }

    fn tables_mut(&mut self) -> Vec<Vec<&mut f32>> {
        Vec::new()
    }

    fn forget(&mut self) {}

    fn parameters(&self) -> usize {
        0
    }

    fn components(&self, _: usize, _: usize) -> Vec<Component> {
        Vec::new()
    }

    /// The model does not say how a classifier errs. This one leans to the truth, and flickers.
    fn draw(&self, state: usize, _: u8, random: &mut Random, row: &mut [f32]) -> bool {
        let odds = &mut [0.0; uhmm::MAX_STATES][..self.priors.len()];
        for (class, (own, prior)) in odds.iter_mut().zip(&self.priors).enumerate() {
            *own = prior * (0.01 + random.uniform()) * if class == state { 3.0 } else { 1.0 };
        }
        let sum: f32 = odds.iter().sum();
        for (value, own) in row.iter_mut().rev().zip(odds.iter().rev()) {
            let rounded = self.outputs.and_then(|kind| kind.probability(kind.output(own / sum)));
            *value = rounded.unwrap_or(own / sum);
        }
        true
    }
}
