//! The model file: JSON, with a format version. docs/command.md describes it.

mod emission;
mod shapes;

use crate::input::utf8;
use crate::json_number::read;
use crate::output::{count, has_extension, replace_file, some_of, tell};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shapes::{check_emission, check_len, check_names, check_rows};
use std::{fs::File, io::Read, path::Path};

pub use emission::{Component, Emission, Quantised, Range, Rows};

/// The format that this command writes, and the newest that it reads.
const FORMAT: u64 = 2;
const MAX_BYTES: usize = 64 << 20;
/// The most models in a bank.
pub const MAX_CLASSES: usize = 1024;

/// The most rows in an event.
const MAX_EVENT: u32 = 1 << 30;

/// What a probability is raised to if it would be 0 to a 32-bit float, or to some FPUs.
const LEAST_PROBABILITY: f32 = 2e-38;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alarm: Option<Alarm>,
}

/// A surprise that only this share of ordinary rows exceed.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Alarm {
    pub surprise: f32,
    pub rate: f32,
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
    /// What training added to each column's variances, as it will for a class that it trains later.
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub widening: Vec<f32>,
    pub models: Vec<Spec>,
    /// How many probabilities were raised to [`LEAST_PROBABILITY`].
    #[serde(skip)]
    raised: usize,
}

fn check_size(bytes: usize) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "a model file is at most {} MiB", MAX_BYTES >> 20);
    Ok(())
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
            alarm: None,
        }
    }

    /// Checks the names and the shapes, and then lets the library check the numbers.
    pub fn check(&mut self) -> Result<()> {
        let states = self.states.len();
        check_names("states", &self.states, uhmm::MAX_STATES)?;
        check_len("\"start\"", self.start.len(), states, "states")?;
        if !self.end.is_empty() {
            check_len("\"end\"", self.end.len(), states, "states")?;
        }
        check_rows("\"transition\"", &self.transition, &self.states, (states, "states"))?;
        check_emission(&mut self.emission, &self.states)?;
        let is_sound =
            |alarm: Alarm| alarm.surprise.is_finite() && (0.0..=1.0).contains(&alarm.rate);
        ensure!(
            self.alarm.is_none_or(is_sound),
            "\"alarm\" has a finite \"surprise\", and a \"rate\" from 0 to 1"
        );
        crate::compiled::check(self)
    }

    /// Raises each tiny probability to the least, and returns how many there were.
    fn raise(&mut self) -> usize {
        let emission = self.emission.parts_mut().flat_map(|(part, _)| match part {
            Emission::Categorical { probabilities: rows, .. }
            | Emission::Codebook { probabilities: rows, .. }
            | Emission::Mixture { weights: rows, .. } => &mut rows[..],
            _ => &mut [],
        });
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
        Self {
            format: FORMAT,
            classes,
            spotter: None,
            rejection: None,
            widening: Vec::new(),
            models,
            raised: 0,
        }
    }

    /// A bank with a copy of one model for each class. One that could never be saved is refused.
    pub fn copies(classes: Vec<String>, model: &Spec) -> Result<Self> {
        check_size(serde_json::to_vec(model)?.len().saturating_mul(classes.len()))
            .context("the bank would be too large")?;
        let models = vec![Spec { alarm: None, ..model.clone() }; classes.len()];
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
            "the models of a bank must share their kind of emission, columns, ranges, resolutions, symbols, codebook and priors"
        );
        ensure!(
            [0, bank.emission().columns().len()].contains(&bank.widening.len())
                && bank.widening.iter().all(|added| (0.0..=1e35).contains(added)),
            "\"widening\" has a variance from 0 to 1e35 for each column"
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
