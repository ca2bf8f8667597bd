//! The model file: JSON, with a format version. docs/command.md describes it.

use crate::input::{MAX_LABEL_BYTES, utf8};
use crate::json_number::read;
use crate::output::{count, excerpt, has_extension, replace_file, some_of, tell};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{collections::HashSet, fs::File, io::Read, path::Path};

/// The format that this command writes, and the newest that it reads.
const FORMAT: u64 = 2;
const MAX_BYTES: usize = 64 << 20;
/// The most models in a bank.
pub const MAX_CLASSES: usize = 1024;

/// The most rows in an event.
const MAX_EVENT: u32 = 1 << 30;

/// What a probability is raised to if it would be 0 to a 32-bit float, or to some FPUs.
const LEAST_PROBABILITY: f32 = 2e-38;

pub type Rows = Vec<Vec<f32>>;
/// A feature's least and greatest valid value.
pub type Range = [f32; 2];

/// One hidden Markov model.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    #[serde(default, rename = "format", skip_serializing)]
    _format: serde::de::IgnoredAny,
    pub states: Vec<String>,
    #[serde(deserialize_with = "read")]
    pub start: Vec<f32>,
    #[serde(deserialize_with = "read")]
    pub transition: Rows,
    /// Empty if a sequence may end in any state.
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub end: Vec<f32>,
    pub emission: Emission,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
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
    },
    Codebook {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        centres: Rows,
        #[serde(default, deserialize_with = "read")]
        weights: Vec<f32>,
        #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
        ranges: Vec<Range>,
        #[serde(deserialize_with = "read")]
        probabilities: Rows,
    },
    Classifier {
        columns: Vec<String>,
        #[serde(deserialize_with = "read")]
        priors: Vec<f32>,
        #[serde(default = "default_floor", deserialize_with = "read")]
        floor: f32,
    },
}

fn default_floor() -> f32 {
    uhmm::DEFAULT_FLOOR
}

/// What real sequences reach for each row: see [`uhmm::raw::Thresholds`].
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Rejection {
    pub lead: f32,
    pub score: f32,
}

/// What makes a bank a spotter, whose last class is its background: see [`uhmm::raw::Rules`].
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Spotting {
    pub price: f32,
    pub wait: u32,
    pub lengths: Vec<[u32; 2]>,
}

impl Spotting {
    fn check(&self, models: &[Spec]) -> Result<()> {
        ensure!(self.price > 0.0 && self.price.is_finite(), "\"price\" must be a positive number");
        ensure!(models.len() > 1, "a spotter has at least one class, and then its background");
        check_len(
            "\"lengths\"",
            self.lengths.len(),
            models.len() - 1,
            "classes before the background",
        )?;
        ensure!(
            self.lengths
                .iter()
                .all(|&[fewest, most]| (1..=most).contains(&fewest) && most <= MAX_EVENT),
            "each of \"lengths\" is the fewest rows of an event and then the most, from 1 to {MAX_EVENT}"
        );
        ensure!(
            models.iter().all(|model| model.states.len() == models[0].states.len()),
            "a spotter's models must have the same number of states"
        );
        Ok(())
    }
}

/// One model, or a bank of them with a class for each.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    format: u64,
    /// Empty unless this is a bank.
    pub classes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spotter: Option<Spotting>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejection: Option<Rejection>,
    pub models: Vec<Spec>,
    /// How many probabilities were raised to [`LEAST_PROBABILITY`].
    #[serde(skip)]
    raised: usize,
}

impl Emission {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Categorical { .. } => "categorical",
            Self::Gaussian { .. } => "gaussian",
            Self::Codebook { .. } => "codebook",
            Self::Classifier { .. } => "classifier",
        }
    }

    pub fn columns(&self) -> &[String] {
        let (Self::Categorical { columns, .. }
        | Self::Gaussian { columns, .. }
        | Self::Codebook { columns, .. }
        | Self::Classifier { columns, .. }) = self;
        columns
    }

    pub fn rename(&mut self, names: &[String]) {
        let (Self::Categorical { columns, .. }
        | Self::Gaussian { columns, .. }
        | Self::Codebook { columns, .. }
        | Self::Classifier { columns, .. }) = self;
        *columns = names.to_vec();
    }

    /// One a column, or none.
    pub fn ranges(&self) -> &[Range] {
        match self {
            Self::Gaussian { ranges, .. } | Self::Codebook { ranges, .. } => ranges,
            _ => &[],
        }
    }

    pub fn set_ranges(&mut self, new: &[Range]) {
        if let Self::Gaussian { ranges, .. } | Self::Codebook { ranges, .. } = self {
            *ranges = new.to_vec();
        }
    }

    /// The number of symbols, and their probabilities with one row a state.
    pub fn symbol_table(&self) -> (usize, &[Vec<f32>]) {
        match self {
            Self::Categorical { symbols, probabilities, .. } => (symbols.len(), probabilities),
            Self::Codebook { centres, probabilities, .. } => (centres.len(), probabilities),
            _ => (0, &[]),
        }
    }

    /// Whether two models read a log in the same way, as those of a bank must.
    fn reads_like(&self, other: &Self) -> bool {
        (self.columns(), self.ranges()) == (other.columns(), other.ranges())
            && match (self, other) {
                (Self::Categorical { symbols: a, .. }, Self::Categorical { symbols: b, .. }) => {
                    a == b
                }
                (
                    Self::Codebook { centres: a, weights: v, .. },
                    Self::Codebook { centres: b, weights: w, .. },
                ) => (a, v) == (b, w),
                (Self::Gaussian { .. }, Self::Gaussian { .. }) => true,
                _ => self == other,
            }
    }
}

fn check_names(what: &str, names: &[String], most: usize) -> Result<()> {
    ensure!(
        (1..=most).contains(&names.len()),
        "there are {} {what}, and there must be 1 to {most}",
        names.len()
    );
    let mut seen = HashSet::new();
    for name in names {
        ensure!(!name.trim().is_empty(), "one of the {what} has no name");
        ensure!(
            name.len() <= MAX_LABEL_BYTES,
            "one of the {what} has a name of over {MAX_LABEL_BYTES} bytes: {}",
            excerpt(name)
        );
        ensure!(seen.insert(name), "two {what} are called {name:?}");
    }
    Ok(())
}

fn check_size(bytes: usize) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "a model file is at most {} MiB", MAX_BYTES >> 20);
    Ok(())
}

fn check_len(what: &str, len: usize, expected: usize, each: &str) -> Result<()> {
    ensure!(
        len == expected,
        "{what} needs as many entries as there are {each}, which is {expected}, and has {len}"
    );
    Ok(())
}

/// Checks that a table has a row for each state.
fn check_rows(
    what: &str,
    rows: &Rows,
    states: &[String],
    (width, each): (usize, &str),
) -> Result<()> {
    check_len(what, rows.len(), states.len(), "states")?;
    rows.iter().zip(states).try_for_each(|(row, state)| {
        check_len(&format!("the {what} row of state {state:?}"), row.len(), width, each)
    })
}

impl Spec {
    pub fn new(states: Vec<String>, start: Vec<f32>, transition: Rows, emission: Emission) -> Self {
        Self {
            _format: serde::de::IgnoredAny,
            states,
            start,
            transition,
            end: Vec::new(),
            emission,
        }
    }

    /// Checks the names and the shapes, and then lets the library check the numbers.
    pub fn check(&mut self) -> Result<()> {
        let (states, features) = (self.states.len(), (self.emission.columns().len(), "columns"));
        check_names("states", &self.states, uhmm::MAX_STATES)?;
        check_names("columns", self.emission.columns(), uhmm::MAX_FEATURES)?;
        check_len("\"start\"", self.start.len(), states, "states")?;
        if !self.end.is_empty() {
            check_len("\"end\"", self.end.len(), states, "states")?;
        }
        check_rows("\"transition\"", &self.transition, &self.states, (states, "states"))?;
        match &mut self.emission {
            Emission::Categorical { symbols, probabilities, .. } => {
                ensure!(features.0 == 1, "a categorical emission has one column");
                check_names("symbols", symbols, uhmm::MAX_SYMBOLS)?;
                check_rows(
                    "\"probabilities\"",
                    probabilities,
                    &self.states,
                    (symbols.len(), "symbols"),
                )?;
            }
            Emission::Gaussian { means, variances, .. } => {
                check_rows("\"means\"", means, &self.states, features)?;
                check_rows("\"variances\"", variances, &self.states, features)?;
            }
            Emission::Codebook { centres, weights, probabilities, .. } => {
                ensure!(
                    (1..=uhmm::MAX_SYMBOLS).contains(&centres.len()),
                    "a codebook has 1 to 255 centres"
                );
                if weights.is_empty() {
                    *weights = vec![1.0; features.0];
                }
                for (index, centre) in centres.iter().enumerate() {
                    check_len(&format!("centre {index}"), centre.len(), features.0, "columns")?;
                }
                check_len("\"weights\"", weights.len(), features.0, "columns")?;
                check_rows(
                    "\"probabilities\"",
                    probabilities,
                    &self.states,
                    (centres.len(), "centres"),
                )?;
            }
            Emission::Classifier { priors, .. } => {
                check_len("\"columns\"", features.0, states, "states")?;
                check_len("\"priors\"", priors.len(), states, "states")?;
            }
        }
        let ranges = self.emission.ranges();
        if !ranges.is_empty() {
            check_len("\"ranges\"", ranges.len(), features.0, "columns")?;
        }
        for ([least, greatest], column) in ranges.iter().zip(self.emission.columns()) {
            ensure!(
                least <= greatest && least.is_finite() && greatest.is_finite(),
                "the range of column {column:?} must be its least value and then its greatest, both within ±3.4e38"
            );
        }
        crate::compiled::Compiled::check(self)
    }

    /// Raises each tiny probability to the least, and returns how many there were.
    fn raise(&mut self) -> usize {
        let emission = match &mut self.emission {
            Emission::Categorical { probabilities, .. }
            | Emission::Codebook { probabilities, .. } => &mut probabilities[..],
            _ => &mut [],
        };
        let all = self
            .transition
            .iter_mut()
            .chain(emission)
            .flatten()
            .chain(&mut self.start)
            .chain(&mut self.end);
        let tiny = all.filter(|probability| **probability > 0.0 && probability.is_subnormal());
        tiny.fold(0, |raised, probability| {
            *probability = LEAST_PROBABILITY;
            raised + 1
        })
    }
}

impl ModelFile {
    pub fn new(classes: Vec<String>, models: Vec<Spec>) -> Self {
        Self { format: FORMAT, classes, spotter: None, rejection: None, models, raised: 0 }
    }

    /// A bank with a copy of one model for each class. One that could never be saved is refused.
    pub fn copies(classes: Vec<String>, model: &Spec) -> Result<Self> {
        check_size(serde_json::to_vec(model)?.len().saturating_mul(classes.len()))
            .context("the bank would be too large")?;
        let models = vec![model.clone(); classes.len()];
        Ok(Self::new(classes, models))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            utf8(File::open(path)?).take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            check_size(bytes.len())?;
            Self::parse(&bytes)
        };
        let file = read().with_context(|| path.display().to_string())?;
        if file.raised > 0 {
            tell(format_args!(
                "{}: raised {} to {LEAST_PROBABILITY:e}, about the least probability that a 32-bit float holds",
                path.display(),
                count(file.raised, "tiny value"),
            ));
        }
        Ok(file)
    }

    /// As `read`, where the command line has a log next, and the two may have changed places.
    pub fn read_before(path: &Path, log: &Path) -> Result<Self> {
        Self::read(path).map_err(|error| {
            let is_log = path.as_os_str() == "-" || has_extension(path, &["csv", "tsv"]);
            if has_extension(log, &["json"])
                && (is_log || path.is_file() && Self::read(log).is_ok())
            {
                anyhow::anyhow!(
                    "the model comes first, and then the log: {} {}",
                    log.display(),
                    path.display()
                )
            } else {
                error
            }
        })
    }

    /// Reads and checks a model file's text.
    pub fn parse(text: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "a uhmm model")]
        struct Head {
            format: u64,
            models: Option<serde::de::IgnoredAny>,
        }
        let head: Head = serde_json::from_slice(text).context("this is not a uhmm model file")?;
        if !(1..=FORMAT).contains(&head.format) {
            let advice = if head.format > FORMAT {
                "it needs a newer uhmm"
            } else {
                "there has never been such a format"
            };
            bail!(
                "this file has format {}, and uhmm {} reads formats 1 to {FORMAT}: {advice}",
                head.format,
                env!("CARGO_PKG_VERSION")
            );
        }
        if head.models.is_none() {
            let mut model: Spec = serde_json::from_slice(text)?;
            let raised = model.raise();
            return model.check().map(|()| Self { raised, ..Self::new(Vec::new(), vec![model]) });
        }
        let mut bank: Self = serde_json::from_slice(text)?;
        check_names("classes", &bank.classes, MAX_CLASSES)?;
        check_len("\"models\"", bank.models.len(), bank.classes.len(), "classes")?;
        for (model, class) in bank.models.iter_mut().zip(&bank.classes) {
            bank.raised += model.raise();
            model.check().with_context(|| format!("class {class:?}"))?;
        }
        let alike = bank.models.iter().all(|model| model.emission.reads_like(bank.emission()));
        ensure!(
            alike,
            "the models of a bank must share their kind of emission, columns, ranges, symbols, codebook and priors"
        );
        bank.spotter.iter().try_for_each(|spotting| spotting.check(&bank.models))?;
        let is_finite =
            bank.rejection.is_none_or(|least| least.lead.is_finite() && least.score.is_finite());
        ensure!(is_finite, "the numbers of \"rejection\" must be within ±3.4e38");
        Ok(Self { format: FORMAT, ..bank })
    }

    pub fn is_bank(&self) -> bool {
        !self.classes.is_empty()
    }

    /// The first model's emission, which says how every model reads a log.
    pub fn emission(&self) -> &Emission {
        &self.models[0].emission
    }

    /// The only model, or a bank's model for `class`.
    pub fn one(&self, class: Option<&str>) -> Result<&Spec> {
        match (class, self.is_bank()) {
            (None, false) => Ok(&self.models[0]),
            (Some(_), false) => bail!("--class needs a bank, and this is one model"),
            (class, true) => {
                match self.classes.iter().position(|name| Some(name.as_str()) == class) {
                    Some(index) => Ok(&self.models[index]),
                    None => bail!("this is a bank: give --class one of {}", some_of(&self.classes)),
                }
            }
        }
    }

    /// The file's text, with a line for each row of a table.
    pub fn to_json(&self) -> Result<String> {
        // By way of text, so that each number keeps the shortest digits of its f32.
        let text = match self.is_bank() {
            true => serde_json::to_string(self)?,
            false => {
                format!("{{\"format\":{FORMAT},{}", &serde_json::to_string(&self.models[0])?[1..])
            }
        };
        Ok(layout(&serde_json::from_str(&text)?, "\n") + "\n")
    }

    /// Never writes a file that could not be read back.
    pub fn write(&self, path: &Path) -> Result<()> {
        let text = self.to_json()?;
        check_size(text.len()).with_context(|| format!("cannot write {}", path.display()))?;
        replace_file(path, &text)
    }
}

fn layout(value: &Value, newline: &str) -> String {
    let inner = format!("{newline}  ");
    let block =
        |items: Vec<String>| format!("{inner}{}{newline}", items.join(&format!(",{inner}")));
    match value {
        Value::Object(fields) => {
            let field = |(name, value)| format!("\"{name}\": {}", layout(value, &inner));
            format!("{{{}}}", block(fields.iter().map(field).collect()))
        }
        Value::Array(items) if items.iter().any(|item| item.is_array() || item.is_object()) => {
            format!("[{}]", block(items.iter().map(|item| layout(item, &inner)).collect()))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}
