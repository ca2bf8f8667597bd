//! What a front end does, in the words of `--features` and of a model file.

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};
use std::str::FromStr;
pub use uhmm::raw::front_end::Statistic;

/// The most operations in a list, and the longest running level.
const MAX_OPERATIONS: usize = 8;
pub const MAX_LENGTH: u32 = 4096;

const WORDS: &str = "log, magnitude, smooth:N, residual:N and difference, and for a block mean, spread, change, roughness and correlation";

/// What is made of each signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    Log,
    /// One signal for all.
    Magnitude,
    /// A running level, over about so many inputs.
    Smooth(u32),
    /// The signal less such a level. Over 1 input it is the difference.
    Residual(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub transform: Transform,
    /// Whether the new signals join the old, or else replace them.
    pub adds: bool,
}

/// Operations on each reading, then perhaps the statistics of a block, and then operations on those.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Features {
    pub before: Vec<Operation>,
    /// In order.
    pub statistics: Vec<Statistic>,
    pub after: Vec<Operation>,
}

/// The word for a statistic.
pub fn word(statistic: Statistic) -> String {
    format!("{statistic:?}").to_lowercase()
}

impl Transform {
    pub const DIFFERENCE: Self = Self::Residual(1);

    /// As an operation whose signals replace the old.
    pub fn instead(self) -> Operation {
        Operation { transform: self, adds: false }
    }

    /// As one whose signals join them.
    pub fn beside(self) -> Operation {
        Operation { transform: self, adds: true }
    }
}

impl Display for Transform {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Log => write!(formatter, "log"),
            Self::Magnitude => write!(formatter, "magnitude"),
            Self::Smooth(length) => write!(formatter, "smooth:{length}"),
            Self::DIFFERENCE => write!(formatter, "difference"),
            Self::Residual(length) => write!(formatter, "residual:{length}"),
        }
    }
}

impl FromStr for Operation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim_start_matches('+');
        let length = |digits: &str| {
            let length = digits.parse().ok().filter(|own| (1..=MAX_LENGTH).contains(own));
            length.with_context(|| format!("the length in {text:?} must be from 1 to {MAX_LENGTH}"))
        };
        let transform = match word.split_once(':') {
            None if word == "log" => Transform::Log,
            None if word == "magnitude" => Transform::Magnitude,
            None if word == "difference" => Transform::DIFFERENCE,
            Some(("smooth", digits)) => Transform::Smooth(length(digits)?),
            Some(("residual", digits)) => Transform::Residual(length(digits)?),
            _ => bail!("{text:?} is not a feature. The features are {WORDS}"),
        };
        Ok(Self { transform, adds: word != text })
    }
}

impl Features {
    /// Whether it leaves readings as they are.
    pub fn is_raw(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_blocks(&self) -> bool {
        !self.statistics.is_empty()
    }

    /// Whether it has an operation that depends on where a reading's 0 is.
    pub(crate) fn needs_zero(&self) -> bool {
        self.before.iter().any(|own| matches!(own.transform, Transform::Log | Transform::Magnitude))
    }
}

impl FromStr for Features {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        let mut this = Self::default();
        for text in list.split(',').map(str::trim).filter(|&own| own != "raw") {
            if let Some(own) = Statistic::ALL.into_iter().find(|&own| word(own) == text) {
                ensure!(
                    this.after.is_empty(),
                    "the statistics of a block must be listed next to each other"
                );
                this.statistics.push(own);
            } else if this.statistics.is_empty() {
                this.before.push(text.parse()?);
            } else {
                let own: Operation = text.parse()?;
                let is_level =
                    matches!(own.transform, Transform::Smooth(_) | Transform::Residual(_));
                ensure!(is_level, "{text} must come before the statistics of a block");
                this.after.push(own);
            }
        }
        ensure!(
            this.before.len() + this.after.len() <= MAX_OPERATIONS,
            "a front end has at most {MAX_OPERATIONS} operations"
        );
        this.statistics.sort();
        this.statistics.dedup();
        Ok(this)
    }
}

impl Display for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let operation =
            |own: &Operation| format!("{}{}", if own.adds { "+" } else { "" }, own.transform);
        let words = (self.before.iter().map(operation))
            .chain(self.statistics.iter().copied().map(word))
            .chain(self.after.iter().map(operation));
        formatter.pad(&if self.is_raw() { "raw".into() } else { Vec::from_iter(words).join(",") })
    }
}

impl TryFrom<String> for Features {
    type Error = Error;

    fn try_from(list: String) -> Result<Self> {
        list.parse()
    }
}

impl From<Features> for String {
    fn from(features: Features) -> Self {
        features.to_string()
    }
}
