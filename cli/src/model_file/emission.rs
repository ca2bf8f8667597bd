//! An emission as a model file has it, and views of it that do not depend on its kind.

use crate::json_number::read;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{fmt, slice};

pub type Rows = Vec<Vec<f32>>;
/// A feature's least and greatest valid value.
pub type Range = [f32; 2];

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(remote = "Self", tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Emission {
    Categorical {
        columns: Vec<String>,
        symbols: Vec<String>,
        #[serde(deserialize_with = "read")]
        probabilities: Rows,
    },
    Gaussian {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        means: Rows,
        #[serde(deserialize_with = "read")]
        variances: Rows,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        ranges: Vec<Range>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        resolutions: Vec<f32>,
    },
    Codebook {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        centres: Rows,
        #[serde(default, deserialize_with = "read")]
        weights: Vec<f32>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        ranges: Vec<Range>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        resolutions: Vec<f32>,
        #[serde(deserialize_with = "read")]
        probabilities: Rows,
    },
    /// Two states may have only the second's column.
    Classifier {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        priors: Vec<f32>,
        #[serde(default = "default_floor", deserialize_with = "read")]
        floor: f32,
        /// What a log holds, if not probabilities.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outputs: Option<Quantised>,
    },
    Poisson {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        rates: Rows,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        ranges: Vec<Range>,
    },
    /// It has either variances or covariances.
    Mixture {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        weights: Rows,
        #[serde(deserialize_with = "read")]
        means: Vec<Rows>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        variances: Vec<Rows>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        covariances: Vec<Vec<Rows>>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        ranges: Vec<Range>,
    },
    /// A list in the file. `columns` are those of all its parts.
    #[serde(skip)]
    Product { columns: Vec<String>, parts: Vec<Emission> },
}

fn default_floor() -> f32 {
    uhmm::DEFAULT_FLOOR
}

/// TensorFlow Lite's quantised softmax outputs.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantised {
    /// Out of 256, counting from -128
    Int8,
    /// Out of 256
    Uint8,
    /// Out of 32768
    Int16,
}

impl Quantised {
    /// The least output and the greatest.
    pub fn range(self) -> Range {
        [[-128.0, 127.0], [0.0, 255.0], [0.0, 32767.0]][self as usize]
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

impl Serialize for Emission {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Product { parts, .. } => parts.serialize(serializer),
            one => Self::serialize(one, serializer),
        }
    }
}

struct OneOrList;

impl<'de> Visitor<'de> for OneOrList {
    type Value = Emission;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an emission, or a list of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Emission, A::Error> {
        Emission::deserialize(MapAccessDeserializer::new(map))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Emission, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Emission::product)
    }
}

impl<'de> Deserialize<'de> for Emission {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrList)
    }
}

/// One term of what a state emits in one column.
#[derive(Clone, Copy)]
pub struct Component {
    pub weight: f32,
    pub mean: f32,
    pub variance: f32,
}

/// The `columns` of any kind, borrowed as `$emission` is.
macro_rules! columns {
    ($emission:expr) => {{
        let (Emission::Categorical { columns, .. }
        | Emission::Gaussian { columns, .. }
        | Emission::Codebook { columns, .. }
        | Emission::Classifier { columns, .. }
        | Emission::Poisson { columns, .. }
        | Emission::Mixture { columns, .. }
        | Emission::Product { columns, .. }) = $emission;
        columns
    }};
}

/// Likewise the `ranges` and the `resolutions`, of those kinds that have them.
macro_rules! scales {
    ($emission:expr) => {
        match $emission {
            Emission::Gaussian { ranges, resolutions, .. }
            | Emission::Codebook { ranges, resolutions, .. } => (Some(ranges), Some(resolutions)),
            Emission::Poisson { ranges, .. } | Emission::Mixture { ranges, .. } => {
                (Some(ranges), None)
            }
            _ => (None, None),
        }
    };
}

impl Emission {
    /// Joins parts. One stays as it is.
    pub fn product(mut parts: Vec<Self>) -> Self {
        let columns = parts.iter().flat_map(Self::columns).cloned().collect();
        if parts.len() == 1 { parts.remove(0) } else { Self::Product { columns, parts } }
    }

    /// Its parts, or else itself.
    pub fn parts(&self) -> &[Self] {
        if let Self::Product { parts, .. } = self { parts } else { slice::from_ref(self) }
    }

    /// The same, each with the places of its columns.
    pub fn parts_mut(&mut self) -> impl Iterator<Item = (&mut Self, std::ops::Range<usize>)> {
        let parts =
            if let Self::Product { parts, .. } = self { parts } else { slice::from_mut(self) };
        parts.iter_mut().scan(0..0, |places, part| {
            *places = places.end..places.end + part.columns().len();
            Some((part, places.clone()))
        })
    }

    /// For each column: its part, and its place there.
    pub fn by_column(&self) -> impl Iterator<Item = (&Self, usize)> {
        self.parts()
            .iter()
            .flat_map(|part| (0..part.columns().len()).map(move |place| (part, place)))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Categorical { .. } => "categorical",
            Self::Gaussian { .. } => "gaussian",
            Self::Codebook { .. } => "codebook",
            Self::Classifier { .. } => "classifier",
            Self::Poisson { .. } => "poisson",
            Self::Mixture { covariances, .. } if covariances.is_empty() => "mixture",
            Self::Mixture { .. } => "full-covariance",
            Self::Product { .. } => "mixed",
        }
    }

    pub fn is_classifier(&self) -> bool {
        matches!(self, Self::Classifier { .. })
    }

    pub fn columns(&self) -> &[String] {
        columns!(self)
    }

    pub fn rename(&mut self, names: &[String]) {
        *columns!(&mut *self) = names.to_vec();
        self.parts_mut().for_each(|(part, places)| *columns!(part) = names[places].to_vec());
    }

    /// The names of one part's symbols, if a log has those.
    pub fn symbols(&self) -> &[String] {
        if let Self::Categorical { symbols, .. } = self { symbols } else { &[] }
    }

    /// One part's own: one a column, or none.
    pub fn ranges(&self) -> &[Range] {
        scales!(self).0.map_or(&[], Vec::as_slice)
    }

    /// Likewise.
    pub fn resolutions(&self) -> &[f32] {
        scales!(self).1.map_or(&[], Vec::as_slice)
    }

    /// The values of a column that do not count as missing.
    pub fn valid(&self, column: usize) -> Range {
        let (part, place) = self.by_column().nth(column).expect("it has that column");
        match (part, part.ranges().get(place)) {
            (Self::Categorical { symbols, .. }, _) => [0.0, symbols.len() as f32 - 1.0],
            (Self::Poisson { .. }, own) => {
                own.unwrap_or(&[0.0, 2e9]).map(|end| end.clamp(0.0, 2e9))
            }
            (_, own) => *own.unwrap_or(&[f32::MIN, f32::MAX]),
        }
    }

    /// Takes one a column, or none, for the parts that have such things.
    pub fn set_scales(&mut self, ranges: &[Range], resolutions: &[f32]) {
        for (part, places) in self.parts_mut() {
            let own = scales!(part);
            own.0
                .into_iter()
                .for_each(|own| *own = ranges.get(places.clone()).unwrap_or(&[]).to_vec());
            own.1
                .into_iter()
                .for_each(|own| *own = resolutions.get(places.clone()).unwrap_or(&[]).to_vec());
        }
    }

    /// If each row is one symbol: their number, and their probabilities with one row a state.
    pub fn symbol_table(&self) -> (usize, &[Vec<f32>]) {
        match self {
            Self::Categorical { symbols, probabilities, .. } => (symbols.len(), probabilities),
            Self::Codebook { centres, probabilities, .. } => (centres.len(), probabilities),
            _ => (0, &[]),
        }
    }

    /// The tables that training changes, in the library's order. Each has one state after another.
    pub fn tables_mut(&mut self) -> Vec<Vec<&mut f32>> {
        fn flat<'a>(rows: impl IntoIterator<Item = &'a mut Vec<f32>>) -> Vec<&'a mut f32> {
            rows.into_iter().flatten().collect()
        }
        match self {
            Self::Categorical { probabilities: rows, .. }
            | Self::Codebook { probabilities: rows, .. }
            | Self::Poisson { rates: rows, .. } => vec![flat(rows)],
            Self::Gaussian { means, variances, .. } => vec![flat(means), flat(variances)],
            Self::Mixture { weights, means, variances, covariances, .. } => {
                let spreads = variances.iter_mut().chain(covariances.iter_mut().flatten());
                vec![flat(weights), flat(means.iter_mut().flatten()), flat(spreads.flatten())]
            }
            Self::Classifier { .. } => Vec::new(),
            Self::Product { parts, .. } => parts.iter_mut().flat_map(Self::tables_mut).collect(),
        }
    }

    pub fn tables(&self) -> Rows {
        let copy = |table: Vec<&mut f32>| table.into_iter().map(|entry| *entry).collect();
        self.clone().tables_mut().into_iter().map(copy).collect()
    }

    /// Takes those tables, end to end.
    pub fn set_tables<'a>(&mut self, entries: impl IntoIterator<Item = &'a f32>) {
        self.tables_mut().into_iter().flatten().zip(entries).for_each(|(own, new)| *own = *new);
    }

    /// What a state emits in one of this part's columns.
    pub fn components(&self, state: usize, place: usize) -> Vec<Component> {
        let one = |weight: f32, mean: f32, variance: f32| Component { weight, mean, variance };
        match self {
            Self::Categorical { probabilities, .. } => {
                (probabilities[state].iter().zip(0_u8..=255))
                    .map(|(&p, symbol)| one(p, symbol.into(), 0.0))
                    .collect()
            }
            Self::Codebook { probabilities, centres, .. } => {
                (probabilities[state].iter().zip(centres))
                    .map(|(&p, centre)| one(p, centre[place], 0.0))
                    .collect()
            }
            Self::Gaussian { means, variances, .. } => {
                vec![one(1.0, means[state][place], variances[state][place])]
            }
            Self::Poisson { rates, .. } => vec![one(1.0, rates[state][place], rates[state][place])],
            Self::Mixture { weights, means, variances, covariances, .. } => {
                let variance = |k: usize| match variances.get(state) {
                    Some(own) => own[k][place],
                    None => covariances[state][k][place][place],
                };
                let each = weights[state].iter().zip(&means[state]).enumerate();
                each.map(|(k, (&weight, means))| one(weight, means[place], variance(k))).collect()
            }
            Self::Classifier { .. } | Self::Product { .. } => Vec::new(),
        }
    }

    pub fn has_variances(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Self::Gaussian { .. } | Self::Mixture { .. }))
    }

    /// Adds to every variance. `added` has an entry for each column, or none.
    pub fn widen(&mut self, added: &[f32]) {
        for (part, places) in self.parts_mut() {
            let added = added.get(places).unwrap_or(&[]);
            let add =
                |row: &mut Vec<f32>| row.iter_mut().zip(added).for_each(|(own, more)| *own += more);
            match part {
                Self::Gaussian { variances, .. } => variances.iter_mut().for_each(add),
                Self::Mixture { variances, covariances, .. } => {
                    variances.iter_mut().flatten().for_each(add);
                    for square in covariances.iter_mut().flatten() {
                        added
                            .iter()
                            .enumerate()
                            .for_each(|(place, more)| square[place][place] += more);
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether two models read a log in the same way, as those of a bank must.
    pub(super) fn reads_like(&self, other: &Self) -> bool {
        let reading = |emission: &Self| {
            let mut blank = emission.clone();
            for (part, _) in blank.parts_mut() {
                match part {
                    Self::Categorical { probabilities: rows, .. }
                    | Self::Codebook { probabilities: rows, .. }
                    | Self::Poisson { rates: rows, .. } => rows.clear(),
                    Self::Gaussian { means, variances, .. } => {
                        (*means, *variances) = Default::default()
                    }
                    Self::Mixture { weights, means, variances, covariances, .. } => {
                        (*weights, *means, *variances, *covariances) = Default::default()
                    }
                    _ => {}
                }
            }
            blank
        };
        reading(self) == reading(other)
    }
}
