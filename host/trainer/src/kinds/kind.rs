//! What every kind of emission can do. The defaults suit a kind that lacks the thing in question.

use crate::k_means::Moments;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use uhmm::Random;
use uhmm::raw::Input;

pub type Rows = Vec<Vec<f32>>;
/// A feature's least and greatest valid value.
pub type Range = [f32; 2];

/// One term of what a state emits in one column.
#[derive(Clone, Copy)]
pub struct Component {
    pub weight: f32,
    pub mean: f32,
    pub variance: f32,
}

/// Numbers for people to read.
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    /// One for each row.
    pub names: Vec<String>,
    pub rows: Rows,
}

impl Table {
    pub fn new(
        title: impl Into<String>,
        columns: &[String],
        names: &[String],
        rows: &[Vec<f32>],
    ) -> Self {
        Self {
            title: title.into(),
            columns: columns.to_vec(),
            names: names.to_vec(),
            rows: rows.to_vec(),
        }
    }
}

/// A value as a log would have it.
pub enum Cell<'a> {
    Symbol(&'a str),
    Whole(f32),
    Number(f32),
}

/// A kind as one of the core's parts.
pub struct CorePart {
    pub kind: &'static dyn uhmm::parts::Kind,
    /// Its symbols, or its components in each state.
    pub size: usize,
    /// The parameters that come before the kind's own [tables](Kind::tables_mut).
    pub prefix: Vec<f32>,
}

/// A row of probabilities, and what a model file calls it.
pub struct Distribution<'a> {
    pub name: String,
    pub entries: &'a [f32],
}

/// One kind of emission, over its own columns. A `place` counts among those.
pub trait Kind {
    // The model file.

    fn name(&self) -> &'static str;
    fn columns(&self) -> &[String];
    fn columns_mut(&mut self) -> &mut Vec<String>;
    /// Checks the sizes of its tables, and fills in any defaults.
    fn check(&mut self, states: &[String]) -> Result<()>;
    /// What the core asks of its numbers, for a state with this name where that applies.
    fn requirement(&self, state: &str) -> String;
    /// A state's row of probabilities, if it has one.
    fn distribution(&self, state: usize, name: &str) -> Option<Distribution<'_>> {
        let entries = self.symbol_table().get(state)?;
        Some(Distribution { name: format!("the emission row of state {name:?}"), entries })
    }
    /// Those of all the states.
    fn distributions_mut(&mut self) -> &mut [Vec<f32>] {
        &mut []
    }
    fn describe(&self, states: &[String]) -> Vec<Table>;

    // What it reads.

    /// What its streams take, when it is a model's only part.
    fn input(&self) -> Input {
        Input::Readings
    }
    /// Whether its columns are quantities, in which each state has its own level.
    fn is_measured(&self) -> bool {
        self.input() == Input::Readings
    }
    /// The names of its symbols, if a log has those.
    fn symbols(&self) -> &[String] {
        &[]
    }
    /// What a log holds, if it is a classifier's outputs and not probabilities.
    fn outputs(&self) -> Option<Quantised> {
        None
    }
    /// One a column, or none.
    fn ranges(&self) -> &[Range] {
        &[]
    }
    /// Likewise.
    fn resolutions(&self) -> &[f32] {
        &[]
    }
    /// Whether fixed point reads its columns in whole units of their resolutions.
    fn has_units(&self) -> bool {
        false
    }
    /// Takes one of each a column, or none, if it has such things.
    fn set_scales(&mut self, _ranges: &[Range], _resolutions: &[f32]) {}
    /// The values of a column that do not count as missing.
    fn valid(&self, place: usize) -> Range {
        *self.ranges().get(place).unwrap_or(&[f32::MIN, f32::MAX])
    }
    fn cell(&self, value: f32) -> Cell<'_> {
        Cell::Number(value)
    }
    /// Why the core may refuse one of its readings.
    fn refusal(&self) -> Option<&'static str> {
        None
    }

    // What it has learnt.

    /// If each row is one symbol, their probabilities in each state.
    fn symbol_table(&self) -> &[Vec<f32>] {
        &[]
    }
    /// The tables that training changes, in the core's order. Each has one state after another.
    fn tables_mut(&mut self) -> Vec<Vec<&mut f32>>;
    /// Those of its entries that are Gaussians' means: by state, then by component, and then by column.
    fn means_mut(&mut self) -> Vec<&mut f32> {
        Vec::new()
    }
    /// Drops the tables, and leaves only how it reads a log.
    fn forget(&mut self);
    /// The free parameters of each state.
    fn parameters(&self) -> usize;
    /// What a state emits in one column.
    fn components(&self, state: usize, place: usize) -> Vec<Component>;
    /// The mean and the variance of all that.
    fn moments(&self, state: usize, place: usize) -> Moments {
        let all = self.components(state, place);
        let mean: f32 = all.iter().map(|own| own.weight * own.mean).sum();
        let variance =
            all.iter().map(|own| own.weight * (own.variance + (own.mean - mean).powi(2)));
        Moments { mean, variance: variance.sum() }
    }
    /// There is none if it cannot be one of several parts.
    fn core_part(&self) -> Option<CorePart> {
        None
    }
    fn has_fixed_point(&self) -> bool {
        true
    }
    /// Draws a row from a state, which has emitted `symbol` if it has a table of those. Returns false to
    /// leave that to its [part](Self::core_part).
    fn draw(&self, _state: usize, _symbol: u8, _: &mut Random, _row: &mut [f32]) -> bool {
        false
    }

    // Training.

    fn has_variances(&self) -> bool {
        false
    }
    /// Adds so much to each column's variances.
    fn widen(&mut self, _added: &[f32]) {}
    /// A value on a scale that gives every state about the same spread.
    fn steadied(&self, value: f32) -> f32 {
        value
    }
    /// Moves a state a little, at random.
    fn perturb(&mut self, _state: usize, _: &mut Random) {}
    /// Whether a state has several components, among which it must share its rows.
    fn has_components(&self) -> bool {
        false
    }
    /// Gives those their first places, among some of the state's readings.
    fn place_components(&mut self, _state: usize, _readings: &[&[f32]], _: &mut Random) {}
}

/// TensorFlow Lite's quantised softmax outputs.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantised {
    /// Out of 256, counting from -128
    Int8,
    /// Out of 256
    Uint8,
    /// Out of 32768
    Int16,
    /// Out of 65536, counting from -32768
    #[serde(rename = "int16-full")]
    Int16Full,
}

impl Quantised {
    /// The least output and the greatest.
    pub fn range(self) -> Range {
        match self {
            Self::Int8 => [-128.0, 127.0],
            Self::Uint8 => [0.0, 255.0],
            Self::Int16 => [0.0, 32767.0],
            Self::Int16Full => [-32768.0, 32767.0],
        }
    }

    /// What an output stands for, if it is one.
    pub fn probability(self, output: f32) -> Option<f32> {
        let [least, greatest] = self.range();
        let is_one = output.fract() == 0.0 && (least..=greatest).contains(&output);
        is_one.then(|| (output - least) / (1.0 + greatest - least))
    }

    /// The nearest output.
    pub fn output(self, probability: f32) -> f32 {
        let [least, greatest] = self.range();
        (least + (probability * (1.0 + greatest - least)).round()).min(greatest)
    }
}

/// So many rows, each with even odds.
pub fn even(rows: usize, width: usize) -> Rows {
    vec![vec![1.0 / width as f32; width]; rows]
}

/// The entries of some rows, end to end.
pub fn flat<'a>(rows: impl IntoIterator<Item = &'a mut Vec<f32>>) -> Vec<&'a mut f32> {
    rows.into_iter().flatten().collect()
}

/// Names for things that have only numbers.
pub fn numbered(len: usize) -> Vec<String> {
    (0..len).map(|index| index.to_string()).collect()
}

/// Changes each of some probabilities at random, by up to a factor of five.
pub fn shake(probabilities: &mut [f32], random: &mut Random) {
    probabilities.iter_mut().for_each(|own| *own *= 0.2 + random.uniform());
    let sum: f32 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|own| *own /= sum);
}

/// Moves a mean at random, by up to a standard deviation.
pub fn shift(mean: &mut f32, variance: f32, random: &mut Random) {
    *mean += (2.0 * random.uniform() - 1.0) * variance.sqrt();
}

/// A state that is too narrow for whole units gets the variance of rounding to them, if the column's others suit them.
pub fn rounded(mut variances: Vec<f32>, unit: f64) -> Vec<f32> {
    let square = (unit * unit) as f32;
    if variances.iter().any(|&own| own >= square) {
        variances
            .iter_mut()
            .filter(|own| **own < 0.0101 * square)
            .for_each(|own| *own = square / 12.0);
    }
    variances
}
