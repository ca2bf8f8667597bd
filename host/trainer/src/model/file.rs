//! The model file: JSON, with a format version.

use super::Spec;
use crate::finding::Finding;
use crate::kinds::{Emission, check_len, check_names, read};
use crate::text::{count, some_of};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uhmm::raw::ClassRules;

/// The format that is written, and the newest that is read.
const FORMAT: u64 = 3;
/// The most that a file can have.
pub const MAX_BYTES: usize = 64 << 20;
/// The most models in a bank.
pub const MAX_CLASSES: usize = 1024;

/// The most rows in an event.
const MAX_EVENT: u32 = 1 << 30;

/// The highest price or switch in fixed point, where scores saturate at twice this.
pub const MAX_FIXED_PRICE: f32 = 16384.0;
/// Fixed point keeps a share of the price in steps of this.
const LEAST_SHARE: f32 = 1.0 / 256.0;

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
    /// What the filler pays to rest in a state of each class. With 0 or none, it never does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switches: Vec<f32>,
    /// Each class's share of the price. With none, each pays it all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<f32>,
}

impl Spotting {
    /// A class's share of the price.
    pub fn share(&self, class: usize) -> f32 {
        self.shares.get(class).copied().unwrap_or(1.0)
    }

    pub(crate) fn set_share(&mut self, class: usize, share: f32) {
        self.shares.resize(self.lengths.len(), 1.0);
        self.shares[class] = (share / LEAST_SHARE).floor().max(1.0) * LEAST_SHARE;
    }

    /// Makes room for one more class, which has yet to be trained.
    pub(crate) fn add_class(&mut self) {
        self.lengths.push([1, 2]);
        self.switches.extend((!self.switches.is_empty()).then_some(0.0));
        self.shares.extend((!self.shares.is_empty()).then_some(1.0));
    }

    /// Each class's rules as the core takes them. `score` converts a number.
    pub(crate) fn classes<S>(&self, score: fn(f32) -> S) -> Vec<ClassRules<S>> {
        let each = self.lengths.iter().enumerate();
        each.map(|(class, &[shortest, longest])| ClassRules {
            shortest,
            longest,
            share: score(self.share(class)),
            switch: score(self.switches.get(class).copied().unwrap_or(0.0)),
        })
        .collect()
    }

    pub(crate) fn check_fixed(&self) -> Result<()> {
        ensure!(
            self.switches.iter().chain([&self.price]).all(|&nats| nats <= MAX_FIXED_PRICE),
            "in fixed point a spotter's price and its switches are at most {MAX_FIXED_PRICE} nats. Train it again to get a price within that limit"
        );
        Ok(())
    }

    fn check(&self, models: &[Spec]) -> Result<()> {
        ensure!(self.price > 0.0 && self.price.is_finite(), "\"price\" must be a positive number");
        ensure!(
            [0, self.lengths.len()].contains(&self.switches.len())
                && self.switches.iter().all(|switch| (0.0..=f32::MAX).contains(switch)),
            "\"switches\" has 0 or a positive number for each of \"lengths\""
        );
        ensure!(
            [0, self.lengths.len()].contains(&self.shares.len())
                && self.shares.iter().all(|share| (LEAST_SHARE..=1.0).contains(share)),
            "\"shares\" has a number from {LEAST_SHARE} to 1 for each of \"lengths\""
        );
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
        let mut file = match head.models {
            None => Self::new(Vec::new(), vec![serde_json::from_slice(text)?]),
            Some(_) => Self { format: FORMAT, ..serde_json::from_slice(text)? },
        };
        if head.models.is_some() {
            check_names("classes", &file.classes, MAX_CLASSES)?;
        }
        file.raised = file.models.iter_mut().map(raise).sum();
        file.check().map(|()| file)
    }

    /// Refuses members that do not agree with each other, and fills in any defaults.
    pub fn check(&mut self) -> Result<()> {
        if let ([], [model], None) = (&self.classes[..], &mut self.models[..], &self.spotter) {
            return model.check();
        }
        check_names("classes", &self.classes, MAX_CLASSES)?;
        check_len("\"models\"", self.models.len(), self.classes.len(), "classes")?;
        for (model, class) in self.models.iter_mut().zip(&self.classes) {
            model.check().with_context(|| format!("class {class:?}"))?;
        }
        ensure!(
            self.models.iter().all(|model| model.labels.is_empty()
                && model.copies.is_empty()
                && model.monitor.is_none()),
            "the models of a bank have no \"labels\", \"copies\" or \"monitor\""
        );
        let alike = self.models.iter().all(|model| {
            model.emission.reads_like(self.emission())
                && model.plausible == self.models[0].plausible
                && model.front_end == self.models[0].front_end
        });
        ensure!(
            alike,
            "the models of a bank must share their front end, kind of emission, columns, ranges, plausible readings, resolutions, symbols, codebook and priors"
        );
        ensure!(
            [0, self.emission().columns().len()].contains(&self.widening.len())
                && self.widening.iter().all(|added| (0.0..=1e35).contains(added)),
            "\"widening\" has a variance from 0 to 1e35 for each column"
        );
        self.spotter.iter().try_for_each(|spotting| spotting.check(&self.models))?;
        let is_finite =
            self.rejection.is_none_or(|least| least.lead.is_finite() && least.score.is_finite());
        ensure!(is_finite, "the numbers of \"rejection\" must be within ±3.4e38");
        Ok(())
    }

    pub fn is_bank(&self) -> bool {
        !self.classes.is_empty()
    }

    /// Its models that are not a spotter's background.
    pub fn class_count(&self) -> usize {
        self.models.len() - usize::from(self.spotter.is_some())
    }

    /// Whether [each model is](Spec::is_plain).
    pub fn is_plain(&self) -> bool {
        self.models.iter().all(Spec::is_plain)
    }

    /// How every model reads a log.
    pub fn reads(&self) -> &Emission {
        self.models[0].reads()
    }

    /// The first model's emission, which has the same kinds and columns as every other's.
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
                    None if self.spotter.is_some() => bail!(
                        "this is a spotter: use spot, or for one gesture's states give --class one of {}",
                        some_of(&self.classes)
                    ),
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
