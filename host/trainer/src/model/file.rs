//! The model file: JSON, with a format version.

use super::Spec;
use crate::finding::Finding;
use crate::kinds::{Emission, check_len, check_names, read};
use crate::text::{count, some_of};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The format that is written, and the newest that is read.
const FORMAT: u64 = 2;
/// The most that a file can have.
pub const MAX_BYTES: usize = 64 << 20;
/// The most models in a bank.
pub const MAX_CLASSES: usize = 1024;

/// The most rows in an event.
const MAX_EVENT: u32 = 1 << 30;

/// What a probability is raised to if it would be 0 to a 32-bit float, or to some FPUs.
const LEAST_PROBABILITY: f32 = 2e-38;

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

/// Raises each tiny probability to the least, and returns how many there were.
fn raise(spec: &mut Spec) -> usize {
    let emission = spec.emission.parts_mut().flat_map(|(part, _)| part.distributions_mut());
    let rows = spec.transition.iter_mut().chain(emission).chain([&mut spec.start, &mut spec.end]);
    let tiny =
        rows.flatten().filter(|probability| **probability > 0.0 && probability.is_subnormal());
    tiny.fold(0, |raised, probability| {
        *probability = LEAST_PROBABILITY;
        raised + 1
    })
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
    pub(crate) fn copies(classes: Vec<String>, model: &Spec) -> Result<Self> {
        check_size(serde_json::to_vec(model)?.len().saturating_mul(classes.len()))
            .context("the bank would be too large")?;
        let models = vec![Spec { alarm: None, ..model.clone() }; classes.len()];
        Ok(Self::new(classes, models))
    }

    /// What reading it changed, if anything.
    pub fn remark(&self) -> Option<Finding> {
        (self.raised > 0).then(|| {
            Finding::general(format_args!(
                "raised {} to {LEAST_PROBABILITY:e}, about the least probability that a 32-bit float holds",
                count(self.raised, "tiny value"),
            ))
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
        check_size(text.len())?;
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
            let raised = raise(&mut model);
            return model.check().map(|()| Self { raised, ..Self::new(Vec::new(), vec![model]) });
        }
        let mut bank: Self = serde_json::from_slice(text)?;
        check_names("classes", &bank.classes, MAX_CLASSES)?;
        check_len("\"models\"", bank.models.len(), bank.classes.len(), "classes")?;
        for (model, class) in bank.models.iter_mut().zip(&bank.classes) {
            bank.raised += raise(model);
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

    /// Its models that are not a spotter's background.
    pub fn class_count(&self) -> usize {
        self.models.len() - usize::from(self.spotter.is_some())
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

    /// The file's text, with a line for each row of a table. One that could not be read back is refused.
    pub fn to_json(&self) -> Result<String> {
        // By way of text, so that each number keeps the shortest digits of its f32.
        let text = match self.is_bank() {
            true => serde_json::to_string(self)?,
            false => {
                format!("{{\"format\":{FORMAT},{}", &serde_json::to_string(&self.models[0])?[1..])
            }
        };
        let text = layout(&serde_json::from_str(&text)?, "\n") + "\n";
        check_size(text.len()).map(|()| text)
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
