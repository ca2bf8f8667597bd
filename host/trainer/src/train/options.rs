//! What the user may choose of training.

use super::design::Design;
use crate::kinds::Covariance;
use crate::model::{Features, ModelFile, Statistic};
use crate::text::same_name;
use anyhow::{Context, Result, ensure};
use std::ops::RangeInclusive;
use uhmm::Training;
use uhmm::raw::front_end::MAX_STRIDE;

/// How a column is learnt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Categorical,
    Gaussian,
    Poisson,
    Codebook,
    Classifier,
}

impl Kind {
    /// Whether it reads every column, and so cannot be one of several parts.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Codebook | Self::Classifier)
    }
}

/// A kind for one column, or else for all.
#[derive(Clone, Debug)]
pub struct Choice {
    pub column: Option<String>,
    pub kind: Kind,
}

/// What becomes of labels that differ only in letter case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Case {
    /// They are one label, spelt as it most often is.
    Ignore,
    /// They are different labels.
    Keep,
}

/// Training learns the data set's labels if it has any, and a model for each of its classes if it has those.
/// docs/command.md describes each option, as a flag of `uhmm train`.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many states to find, or with labels how many phases each has. Of a range, it keeps the fewest that do about as well as any on held-out data.
    pub states: Option<RangeInclusive<u16>>,
    /// A model to start from, in place of a blank one.
    pub from: Option<ModelFile>,
    /// Of two for one column, the later counts.
    pub kinds: Vec<Choice>,
    /// The Gaussians in each state.
    pub mixtures: u8,
    pub covariance: Option<Covariance>,
    /// Whether to give the textbook's model, with no search for a better one.
    pub plain: bool,
    /// Whether the log is of a healthy machine, for which to train a monitor.
    pub normal: bool,
    /// The front end's operations, and the readings in its blocks. Training chooses what is not given.
    pub features: Option<Features>,
    pub block: Option<u32>,
    /// The centres of a codebook.
    pub centres: Option<u8>,
    /// Whether a codebook gives each column the same weight, whatever its units.
    pub standardize: bool,
    pub left_right: bool,
    /// The class that makes a bank a spotter.
    pub background: Option<String>,
    /// The folds in which to cross-validate.
    pub validate: Option<u8>,
    /// The share of ordinary rows that may exceed the alarm.
    pub false_alarms: Option<f32>,
    pub letter_case: Option<Case>,
    /// Whether to look for error codes among the readings.
    pub finds_codes: bool,
    /// Error codes that have been taken out already. Valid ranges stop short of them.
    pub codes: Vec<f32>,
    /// The settings of counting and of Baum-Welch.
    pub training: Training,
    /// Whether its limit on iterations is the user's own. If not, a blend with a given model makes one pass.
    pub limits_iterations: bool,
    pub seed: u64,
    /// How many starting points to try.
    pub restarts: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            states: None,
            from: None,
            kinds: Vec::new(),
            mixtures: 1,
            covariance: None,
            plain: false,
            normal: false,
            features: None,
            block: None,
            centres: None,
            standardize: false,
            left_right: false,
            background: None,
            validate: None,
            false_alarms: None,
            letter_case: None,
            finds_codes: true,
            codes: Vec::new(),
            training: Training::DEFAULT,
            limits_iterations: false,
            seed: 0,
            restarts: None,
        }
    }
}

impl Options {
    /// The kind that is chosen for all columns.
    pub fn kind(&self) -> Option<Kind> {
        let given =
            self.kinds.iter().rfind(|choice| choice.column.is_none()).map(|choice| choice.kind);
        given.or((self.centres.is_some() || self.standardize).then_some(Kind::Codebook))
    }

    /// Likewise for one.
    pub fn kind_of(&self, name: &str) -> Option<Kind> {
        let is_own =
            |choice: &&Choice| choice.column.as_ref().is_some_and(|column| same_name(column, name));
        self.kinds.iter().rfind(is_own).map(|choice| choice.kind).or(self.kind())
    }

    /// Whether Gaussians are more than plain ones.
    pub fn shapes_gaussians(&self) -> bool {
        self.mixtures > 1 || self.covariance == Some(Covariance::Full)
    }

    /// Whether training may choose a model's design: it may unless an option fixes the emission or the chain's tables.
    pub(super) fn searches(&self) -> bool {
        let Training { pseudocounts, frozen, .. } = self.training;
        !self.plain
            && self.from.is_none()
            && self.kinds.is_empty()
            && self.kind().is_none()
            && self.mixtures == 1
            && self.covariance.is_none()
            && pseudocounts.emission > 0.0
            && !(frozen.start || frozen.transition)
    }

    /// The design that they give a model with no search, and no hidden states behind its labels.
    pub(super) fn design(&self) -> Result<Design> {
        let statistics = if self.block.is_some() {
            vec![Statistic::Mean, Statistic::Spread]
        } else {
            Vec::new()
        };
        let features =
            self.features.clone().unwrap_or(Features { statistics, ..Features::default() });
        let block = if features.has_blocks() { self.block } else { Some(1) };
        let block = block
            .context("these --features are statistics of a block: give its length with --block")?;
        Ok(Design {
            features,
            block,
            covariance: self.covariance.unwrap_or_default(),
            ..Design::plain(0)
        })
    }

    /// Those for learning a design's course.
    pub(super) fn for_design(&self, design: &Design) -> Self {
        let states = self.states.clone().filter(|_| design.hidden.is_empty());
        Self {
            states,
            block: Some(design.block),
            covariance: Some(design.covariance),
            ..self.clone()
        }
    }

    /// Whether they make a spotter, or train on from one.
    pub fn is_for_spotter(&self) -> bool {
        self.background.is_some() || self.from.as_ref().is_some_and(|from| from.spotter.is_some())
    }

    /// Whether new chains are left to right, as a spotter's are unless it is told otherwise.
    pub(super) fn is_left_right(&self) -> bool {
        let is_spotter = self.background.is_some() && self.states.is_none();
        self.left_right || (is_spotter && self.kind() != Some(Kind::Classifier))
    }

    /// Refuses options that are out of range, or do not go together.
    pub fn check(&self) -> Result<()> {
        let counts = self.states.clone().unwrap_or(1..=1);
        ensure!(
            !counts.is_empty()
                && *counts.start() > 0
                && usize::from(*counts.end()) <= uhmm::MAX_STATES,
            "a model has 1 to 256 states"
        );
        ensure!(
            (1..=uhmm::parts::MAX_COMPONENTS).contains(&self.mixtures.into())
                && self.centres != Some(0)
                && self.restarts != Some(0)
                && self.validate.is_none_or(|folds| folds >= 2),
            "--mixtures is from 1 to 16, --symbols and --restarts are at least 1, and --validate is at least 2"
        );
        if let Some(from) = &self.from {
            from.clone().check()?;
            let is_shaped = self.states.is_some()
                || self.left_right
                || self.background.is_some()
                || self.shapes_gaussians()
                || self.features.is_some()
                || self.block.is_some();
            ensure!(
                !is_shaped && self.kinds.is_empty() && self.kind().is_none(),
                "--from keeps the model's features, states, topology, emission and background: leave out the options that set them"
            );
        }
        let is_shaped = self.shapes_gaussians()
            || self.left_right
            || self.background.is_some()
            || self.validate.is_some();
        let has_other_kinds = self
            .kinds
            .iter()
            .map(|own| own.kind)
            .chain(self.kind())
            .any(|own| own != Kind::Gaussian);
        ensure!(
            !self.normal
                || !(is_shaped
                    || has_other_kinds
                    || self.features.is_some()
                    || self.block.is_some()),
            "--normal chooses its own model: only --states and --false-alarms can adjust it"
        );
        ensure!(
            self.from.as_ref().is_none_or(|from| !self.normal && from.models[0].monitor.is_none()),
            "a monitor is trained afresh: leave out --from, and give --normal all the healthy logs"
        );
        let has_blocks = self.features.as_ref().is_none_or(Features::has_blocks);
        ensure!(
            self.block.is_none_or(|own| has_blocks && (2..=MAX_STRIDE).contains(&own)),
            "--block is from 2 to {MAX_STRIDE}, and any --features must then have a statistic, such as mean"
        );
        let has_front_end =
            self.block.is_some() || self.features.as_ref().is_some_and(|own| !own.is_raw());
        ensure!(!(self.plain && has_front_end), "a --plain model has no --features and no --block");
        ensure!(
            !(has_front_end && has_other_kinds),
            "--features and --block are for gaussian emissions"
        );
        ensure!(
            !self.training.frozen.emission || self.from.is_some(),
            "--freeze emission needs --from, for the emissions to keep"
        );
        ensure!(
            !(self.left_right
                && self.background.is_some()
                && self.kind() == Some(Kind::Classifier)),
            "a keyword's states are the classifier's outputs, which have no order: leave out --left-right"
        );
        ensure!(
            self.background.is_none() || counts.len() == 1,
            "a spotter takes one number of --states. To compare two, train both, and see their held-out F1"
        );
        ensure!(
            !self.is_for_spotter() || self.validate.is_none(),
            "a spotter reports its own held-out F1: leave out --validate"
        );
        ensure!(
            self.false_alarms.is_none_or(|rate| (1e-6..=0.5).contains(&rate)),
            "--false-alarms must be from 1e-6 to 0.5"
        );
        ensure!(
            self.kind() == Some(Kind::Codebook) || (self.centres.is_none() && !self.standardize),
            "--symbols and --standardize are for --emission codebook"
        );
        ensure!(
            self.training.check().is_ok(),
            "--pseudocount and --tolerance must be from 0 to 1e30"
        );
        Ok(())
    }
}
