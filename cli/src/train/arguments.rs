//! The command line of `uhmm train`.

use super::kinds::{self, Choice, Kind};
use super::twins;
use crate::input::Source;
use anyhow::{Result, ensure};
use std::{ops::RangeInclusive, path::PathBuf};
use uhmm::{PerTable, Training};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Covariance {
    /// Columns are independent, given the state
    Diagonal,
    /// Up to 16 columns may be correlated
    Full,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Frozen {
    Start,
    Transition,
    Emission,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("how").args(["state", "states", "from", "background"]).required(true).multiple(true))]
pub struct Arguments {
    /// The logs, or - for standard input. Each starts a new sequence
    #[arg(value_name = "LOG", required = true)]
    pub(super) logs: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) source: Source,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.json")]
    pub(super) output: PathBuf,
    /// Learn from the true states in this column. Rows may have none
    #[arg(long, value_name = "COL", conflicts_with = "restarts")]
    pub(super) state: Option<String>,
    /// Find this many states, by Baum-Welch. Of a range, keep the fewest that do about as well as any on held-out data
    #[arg(long, value_name = "N|A..B", value_parser = state_counts, conflicts_with_all = ["state", "from"])]
    pub(super) states: Option<RangeInclusive<u16>>,
    /// Start from this model, and keep its states, its columns and the zeros of its chain. A bank gains any class that it lacks
    #[arg(long, value_name = "MODEL.json", conflicts_with_all = ["emission", "symbols", "left_right", "standardize", "restarts", "mixtures", "covariance"])]
    pub(super) from: Option<PathBuf>,
    /// The columns to learn from [default: all that no other option names, except counters and clocks]
    #[arg(long, value_name = "COL,...")]
    pub(super) observe: Vec<String>,
    /// categorical, gaussian, poisson, codebook or classifier; or COL=KIND for one column [default: codebook with --symbols, or else categorical for symbols and gaussian for measurements]
    #[arg(long, value_name = "[COL=]KIND", value_parser = kinds::choice)]
    pub(super) emission: Vec<Choice>,
    /// The Gaussians in each state
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=uhmm::parts::MAX_COMPONENTS as i64))]
    pub(super) mixtures: u8,
    #[arg(long, value_name = "FORM", default_value = "diagonal")]
    pub(super) covariance: Covariance,
    /// Cross-validate in this many folds, by whole sequences or by blocks of rows
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u8).range(2..), conflicts_with = "background")]
    pub(super) validate: Option<u8>,
    /// The share of ordinary rows whose surprise may exceed the model's alarm [default: 0.001, or the model's]
    #[arg(long, value_name = "RATE", conflicts_with_all = ["class", "class_from_name"])]
    pub(super) false_alarms: Option<f32>,
    /// The centres of a codebook [default: 16]
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u8).range(1..))]
    pub(super) symbols: Option<u8>,
    /// Train a bank, with a model for each value of this column
    #[arg(long, value_name = "COL")]
    pub(super) class: Option<String>,
    /// Train a bank, with each log's class from its file's name, up to the first dot
    #[arg(long, conflicts_with = "class")]
    pub(super) class_from_name: bool,
    /// Train a spotter: this class is whatever lies between the others [without --states, and for readings or symbols, it implies --states 8 --left-right]
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["state", "from"])]
    pub(super) background: Option<String>,
    /// Whether labels that differ only in letter case are one [default: if all but one are rare]
    #[arg(long, value_name = "HOW")]
    pub(super) letter_case: Option<twins::Case>,
    /// Start in the first state, and only stay or move on to the next
    #[arg(long)]
    pub(super) left_right: bool,
    /// The most iterations of Baum-Welch
    #[arg(long, value_name = "K", default_value_t = Training::DEFAULT.iterations)]
    pub(super) iterations: u32,
    /// Stop when an iteration gains no more than this many nats a row; with 0, never
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT.tolerance)]
    pub(super) tolerance: f32,
    /// What is added to every count; 0 gives maximum likelihood
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT.pseudocounts.emission)]
    pub(super) pseudocount: f32,
    /// The tables to leave as they start
    #[arg(long, value_name = "TABLE,...", value_delimiter = ',')]
    pub(super) freeze: Vec<Frozen>,
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub(super) seed: u64,
    /// How many starting points to try [default: 12, or 1 with --left-right]
    #[arg(long, value_name = "R", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) restarts: Option<u32>,
    /// Give each column of a codebook the same weight, whatever its units
    #[arg(long)]
    pub(super) standardize: bool,
}

fn state_count(text: &str) -> Result<u16, String> {
    match text.parse() {
        Ok(states @ 1..=256) => Ok(states),
        _ if text.parse::<f64>().is_ok() => Err("a model has 1 to 256 states".into()),
        _ => Err(format!("this takes a number. For a column of true states, use --state {text:?}")),
    }
}

fn state_counts(text: &str) -> Result<RangeInclusive<u16>, String> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    let counts = state_count(least)?..=state_count(most.trim_start_matches('='))?;
    if counts.is_empty() {
        Err("the fewer states come first, as in 2..8".into())
    } else {
        Ok(counts)
    }
}

impl Arguments {
    pub(super) fn is_left_right(&self) -> bool {
        let is_spotter = self.background.is_some() && self.states.is_none();
        self.left_right || (is_spotter && self.kind() != Some(Kind::Classifier))
    }

    pub(super) fn training(&self) -> Result<Training> {
        let [start, transition, emission] = [Frozen::Start, Frozen::Transition, Frozen::Emission]
            .map(|table| self.freeze.contains(&table));
        ensure!(
            !emission || self.from.is_some(),
            "--freeze emission needs --from, for the emissions to keep"
        );
        ensure!(
            !(self.left_right
                && self.background.is_some()
                && self.kind() == Some(Kind::Classifier)),
            "a keyword's states are the classifier's outputs, which have no order: leave out --left-right"
        );
        ensure!(
            self.background.is_none()
                || self.states.as_ref().is_none_or(|counts| counts.len() == 1),
            "a spotter takes one number of --states. To compare two, train both, and see their held-out F1"
        );
        ensure!(
            self.false_alarms.is_none_or(|rate| (1e-6..=0.5).contains(&rate)),
            "--false-alarms must be from 1e-6 to 0.5"
        );
        let training = Training {
            pseudocounts: PerTable::all(self.pseudocount),
            frozen: PerTable { start, transition, emission },
            iterations: self.iterations,
            tolerance: self.tolerance,
            ..Training::DEFAULT
        };
        ensure!(training.check().is_ok(), "--pseudocount and --tolerance must be from 0 to 1e30");
        Ok(training)
    }
}
