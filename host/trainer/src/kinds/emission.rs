//! A model's emission: one part, or the product of several, each of any kind.

use super::kind::{Kind, Range, Rows};
use super::shapes::{check_len, check_names};
use super::{Categorical, Classifier, Codebook, Gaussian, Mixture, Poisson};
use crate::text::some_of;
use anyhow::{Context, Result, ensure};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;
use std::ops::{self, Deref, DerefMut};
use uhmm::raw::Input;

const MAX_PARTS: usize = 255;

/// Lists the kinds. A new one is a file that implements [`Kind`], and a name here.
macro_rules! parts {
    ($($kind:ident),*) => {
        /// An emission of one kind, which it dereferences to.
        #[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
        #[serde(tag = "kind", rename_all = "lowercase")]
        pub enum Part {
            $($kind($kind),)*
        }

        impl Deref for Part {
            type Target = dyn Kind;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$kind(own) => own,)*
                }
            }
        }

        impl DerefMut for Part {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $(Self::$kind(own) => own,)*
                }
            }
        }
    };
}
parts!(Categorical, Gaussian, Codebook, Classifier, Poisson, Mixture);

impl Part {
    /// The tables that training changes.
    pub(crate) fn tables(&self) -> Rows {
        let copy = |table: Vec<&mut f32>| table.into_iter().map(|entry| *entry).collect();
        self.clone().tables_mut().into_iter().map(copy).collect()
    }

    /// Takes those tables, end to end.
    pub(crate) fn set_tables(&mut self, entries: &mut impl Iterator<Item = f32>) {
        self.tables_mut().into_iter().flatten().zip(entries).for_each(|(own, new)| *own = new);
    }

    fn check_shapes(&mut self, states: &[String]) -> Result<()> {
        self.check(states)?;
        for (what, len) in
            [("\"ranges\"", self.ranges().len()), ("\"resolutions\"", self.resolutions().len())]
        {
            if len > 0 {
                check_len(what, len, self.columns().len(), "columns")?;
            }
        }
        for ([least, greatest], column) in self.ranges().iter().zip(self.columns()) {
            ensure!(
                least <= greatest && least.is_finite() && greatest.is_finite(),
                "the range of column {column:?} must be its least value and then its greatest, both within ±3.4e38"
            );
        }
        let are_positive = self.resolutions().iter().all(|&own| own > 0.0 && own.is_finite());
        ensure!(are_positive, "\"resolutions\" must be positive numbers");
        Ok(())
    }
}

/// Parts that are independent, given the state. In a model file it is one part, or a list of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Emission {
    /// Those of all its parts.
    columns: Vec<String>,
    parts: Vec<Part>,
}

impl Serialize for Emission {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.only() {
            Some(part) => part.serialize(serializer),
            None => self.parts.serialize(serializer),
        }
    }
}

struct OneOrList;

impl<'de> Visitor<'de> for OneOrList {
    type Value = Vec<Part>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an emission, or a list of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<Part>, A::Error> {
        Ok(vec![Part::deserialize(MapAccessDeserializer::new(map))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Part>, A::Error> {
        let each = Vec::<Emission>::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(each.into_iter().flat_map(|emission| emission.parts).collect())
    }
}

impl<'de> Deserialize<'de> for Emission {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrList).map(Self::new)
    }
}

impl Emission {
    pub fn new(parts: Vec<Part>) -> Self {
        Self { columns: parts.iter().flat_map(|part| part.columns()).cloned().collect(), parts }
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Its part, if it has just one.
    pub fn only(&self) -> Option<&Part> {
        if let [part] = &self.parts[..] { Some(part) } else { None }
    }

    /// Each part, with the places of its columns.
    pub(crate) fn parts_mut(&mut self) -> impl Iterator<Item = (&mut Part, ops::Range<usize>)> {
        self.parts.iter_mut().scan(0..0, |places, part| {
            *places = places.end..places.end + part.columns().len();
            Some((part, places.clone()))
        })
    }

    /// For each column: its part, and its place there.
    pub fn by_column(&self) -> impl Iterator<Item = (&Part, usize)> {
        self.parts.iter().flat_map(|part| (0..part.columns().len()).map(move |place| (part, place)))
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'static str {
        self.only().map_or("mixed", |part| part.name())
    }

    /// What its streams take.
    pub fn input(&self) -> Input {
        self.only().map_or(Input::Readings, |part| part.input())
    }

    /// Itself as a mixture, if it is one part that is Gaussian.
    pub(crate) fn as_mixture(&self) -> Option<Mixture> {
        match self.only()?.clone() {
            Part::Mixture(own) => Some(own),
            Part::Gaussian(Gaussian { columns, means, variances, ranges, resolutions }) => {
                let alone = |rows: Rows| rows.into_iter().map(|row| vec![row]).collect();
                let (weights, covariances) = (vec![vec![1.0]; means.len()], Vec::new());
                let (means, variances) = (alone(means), alone(variances));
                Some(Mixture {
                    columns,
                    weights,
                    means,
                    variances,
                    covariances,
                    ranges,
                    resolutions,
                })
            }
            _ => None,
        }
    }

    pub fn is_classifier(&self) -> bool {
        self.input() == Input::Classifier
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub(crate) fn rename(&mut self, names: &[String]) {
        self.columns = names.to_vec();
        self.parts_mut().for_each(|(part, places)| *part.columns_mut() = names[places].to_vec());
    }

    /// For each column, the values that do not count as missing.
    pub fn valid(&self) -> Vec<Range> {
        self.by_column().map(|(part, place)| part.valid(place)).collect()
    }

    /// What 1 stands for in each column of a reading in fixed point.
    pub fn units(&self) -> Vec<f64> {
        // By way of its digits, so that a thousandth is not 0.001000000047.
        let widened = |own: &f32| own.to_string().parse().expect("a float's digits are a number");
        self.by_column()
            .map(|(part, place)| part.resolutions().get(place).map_or(1.0, widened))
            .collect()
    }

    /// Takes one of each a column, or none, for the parts that have such things.
    pub(crate) fn set_scales(&mut self, ranges: &[Range], resolutions: &[f32]) {
        for (part, places) in self.parts_mut() {
            let own_ranges = ranges.get(places.clone()).unwrap_or_default();
            part.set_scales(own_ranges, resolutions.get(places).unwrap_or_default());
        }
    }

    /// If each row is one symbol, their probabilities in each state.
    pub fn symbol_table(&self) -> &[Vec<f32>] {
        self.only().map_or(&[], |part| part.symbol_table())
    }

    /// The number of those symbols, or else 0.
    pub fn symbol_count(&self) -> usize {
        self.symbol_table().first().map_or(0, Vec::len)
    }

    /// The tables that training changes, in the core's order. Each has one state after another.
    pub(crate) fn tables(&self) -> Rows {
        self.parts.iter().flat_map(Part::tables).collect()
    }

    /// Takes those tables, end to end.
    pub(crate) fn set_tables(&mut self, entries: impl IntoIterator<Item = f32>) {
        let mut entries = entries.into_iter();
        self.parts.iter_mut().for_each(|part| part.set_tables(&mut entries));
    }

    pub fn has_variances(&self) -> bool {
        self.parts.iter().any(|part| part.has_variances())
    }

    pub(crate) fn has_components(&self) -> bool {
        self.parts.iter().any(|part| part.has_components())
    }

    /// Adds to every variance. `added` has an entry for each column, or none.
    pub(crate) fn widen(&mut self, added: &[f32]) {
        for (part, places) in self.parts_mut().filter(|_| !added.is_empty()) {
            part.widen(&added[places]);
        }
    }

    /// Whether two models read a log in the same way, as those of a bank must.
    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        let [mut own, mut other] = [self.clone(), other.clone()];
        own.parts.iter_mut().chain(&mut other.parts).for_each(|part| part.forget());
        own == other
    }

    /// Checks the names, and the sizes of the tables.
    pub(crate) fn check_shapes(&mut self, states: &[String]) -> Result<()> {
        check_names("columns", &self.columns, uhmm::MAX_FEATURES)?;
        if let [part] = &mut self.parts[..] {
            return part.check_shapes(states);
        }
        ensure!(self.parts.len() <= MAX_PARTS, "an emission has at most {MAX_PARTS} parts");
        for part in &mut self.parts {
            ensure!(
                part.core_part().is_some(),
                "a {} emission cannot be one of several parts",
                part.name()
            );
            check_names("columns", part.columns(), uhmm::MAX_FEATURES)
                .and_then(|()| part.check_shapes(states))
                .with_context(|| format!("the part for {}", some_of(part.columns())))?;
        }
        Ok(())
    }
}
