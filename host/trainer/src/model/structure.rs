//! What a model has beyond a plain one: a front end, labels, copies of its states, and tempered evidence.

use super::front_end::FrontEnd;
use super::spec::{Evidence, Spec};
use crate::kinds::{Emission, Part, check_len, check_names};
use crate::labels::Labels;
use crate::text::{count, some_of};
use anyhow::{Context, Result, ensure};

/// The probability of a transition that is kept out. The chain still mixes, so any glitch is forgotten.
pub const KEPT_OUT: f32 = 1e-8;

/// This share of the visits skip any one phase or copy, as a brisker wearer's would.
pub const SKIPS: f32 = 0.02;

/// The least share of the evidence that may count.
pub const LEAST_SCALE: f32 = 1.0 / 1024.0;

impl Spec {
    /// Whether it has no front end, one state a label, and unscaled evidence.
    pub fn is_plain(&self) -> bool {
        self.front_end.is_none() && self.labels.is_empty() && !self.is_tempered()
    }

    /// Whether its states need the core's [`Tempered`](uhmm::raw::Tempered).
    pub(crate) fn is_tempered(&self) -> bool {
        self.evidence.is_some() || !self.copies.is_empty()
    }

    /// How it reads a log.
    pub fn reads(&self) -> &Emission {
        self.front_end.as_ref().map_or(&self.emission, |own| &own.reads)
    }

    /// The readings to a step of its chain.
    pub fn stride(&self) -> usize {
        self.front_end.as_ref().map_or(1, |own| own.block as usize)
    }

    /// The names that users see, in the order of their numbers.
    pub fn label_names(&self) -> Vec<String> {
        let mut names = if self.labels.is_empty() { self.states.clone() } else { Vec::new() };
        for label in &self.labels {
            names.extend((!names.contains(label)).then(|| label.clone()));
        }
        names
    }

    /// The number of each state's label.
    pub fn label_numbers(&self) -> Vec<usize> {
        let names = Labels::new(&self.label_names());
        let own =
            |state: usize| self.labels.get(state).and_then(|own| names.find(own)).unwrap_or(state);
        (0..self.states.len()).map(own).collect()
    }

    /// How many states of the chain that runs stand for one of its own.
    pub fn copies_of(&self, state: usize) -> usize {
        self.copies.get(state).map_or(1, |&own| own.into())
    }

    /// Those of the chain that runs.
    pub fn hidden_states(&self) -> usize {
        (0..self.states.len()).map(|state| self.copies_of(state)).sum()
    }

    /// The same model for features, with each state as its own label.
    pub(crate) fn bare(&self) -> Self {
        let plausible = if self.front_end.is_some() { Vec::new() } else { self.plausible.clone() };
        Self { front_end: None, labels: Vec::new(), plausible, ..self.clone() }
    }

    /// Its start and its transitions, with each state as a row of copies. A visit passes through them all, and
    /// lasts about as long. So its length is negative binomial, and not geometric.
    pub(crate) fn unfolded(&self) -> UnfoldedChain {
        let (states, all) = (self.states.len(), self.hidden_states());
        let firsts =
            Vec::from_iter((0..states).scan(0, |next, state| {
                Some(std::mem::replace(next, *next + self.copies_of(state)))
            }));
        let mut chain = UnfoldedChain { start: Vec::new(), transition: Vec::new() };
        for (state, (row, &first)) in self.transition.iter().zip(&firsts).enumerate() {
            let (copies, floor) =
                (self.copies_of(state), row.iter().copied().fold(KEPT_OUT, f32::min));
            let exits = || (0..states).filter(|&next| next != state && row[next] > floor);
            let leaving: f32 = exits().map(|next| row[next]).sum();
            let onward = (copies as f32 * leaving).min(1.0);
            for copy in first..first + copies {
                let mut own = vec![floor; all];
                own[copy] = floor.max(1.0 - onward);
                match copy + 1 < first + copies {
                    true if copy + 2 < first + copies => {
                        [own[copy + 1], own[copy + 2]] =
                            [1.0 - SKIPS, SKIPS].map(|share| floor.max(share * onward))
                    }
                    true => own[copy + 1] = floor.max(onward),
                    false => {
                        exits().for_each(|next| own[firsts[next]] = onward * (row[next] / leaving))
                    }
                }
                chain.start.push(self.start[state] / copies as f32);
                chain.transition.extend(own);
            }
        }
        chain
    }

    /// What it has beyond a plain model, in sentences.
    pub fn structure_in_words(&self) -> Vec<String> {
        let mut said = Vec::new();
        if let Some(FrontEnd { features, block, .. }) = &self.front_end {
            let (source, flag) = match block {
                1 => ("each reading".into(), String::new()),
                _ => (format!("each block of {block} readings"), format!(" --block {block}")),
            };
            said.push(format!(
                "The front end computes {} from {source}. To ask for the same, give --features {features}{flag}.",
                count(self.emission.columns().len(), "feature"),
            ));
        }
        if !self.labels.is_empty() || !self.copies.is_empty() {
            let numbers = self.label_numbers();
            let each = self.label_names().into_iter().enumerate().map(|(label, name)| {
                let own =
                    Vec::from_iter((0..numbers.len()).filter(|&state| numbers[state] == label));
                let states: usize = own.iter().map(|&state| self.copies_of(state)).sum();
                match own.len() {
                    1 => format!("{name} has {states}"),
                    phases => format!("{name} has {states} ({phases} phases)"),
                }
            });
            said.push(format!(
                "Hidden states model how long each label lasts, and any phases within it: {}.",
                some_of(&Vec::from_iter(each))
            ));
        }
        let Evidence { scale, tails } = self.evidence.unwrap_or(Evidence::WHOLE);
        if scale < 1.0 {
            said.push(format!(
                "To reduce flicker, the log-likelihood of each step is multiplied by {scale}."
            ));
        }
        if let Some(tails) = tails {
            said.push(format!(
                "So that outliers count for less, Student's t with {tails} degrees of freedom replaces the Gaussian."
            ));
        }
        said
    }

    pub(super) fn check_structure(&self) -> Result<()> {
        let states = self.states.len();
        if !self.labels.is_empty() {
            check_len("\"labels\"", self.labels.len(), states, "states")?;
            check_names("labels", &self.label_names(), states)?;
            ensure!(
                !self.emission.is_classifier(),
                "a classifier's outputs are its labels, so it has no \"labels\""
            );
        }
        self.check_rests_on()?;
        if !self.copies.is_empty() {
            check_len("\"copies\"", self.copies.len(), states, "states")?;
            ensure!(
                !self.copies.contains(&0)
                    && self.hidden_states() <= uhmm::MAX_STATES
                    && self.end.is_empty(),
                "each of \"copies\" is at least 1, they add up to at most 256, and such a model has no \"end\""
            );
        }
        let Evidence { scale, tails } = self.evidence.unwrap_or(Evidence::WHOLE);
        ensure!(
            (LEAST_SCALE..=1.0).contains(&scale)
                && tails.is_none_or(|own| (1.0..=1000.0).contains(&own)),
            "\"evidence\" has a \"scale\" from {LEAST_SCALE} to 1, and any \"tails\" from 1 to 1000"
        );
        ensure!(
            matches!(self.emission.only(), Some(Part::Gaussian(_) | Part::Mixture(_)))
                || !self.is_tempered() && self.front_end.is_none(),
            "\"front_end\", \"copies\" and \"evidence\" are for one gaussian or mixture emission"
        );
        let Some(front_end) = &self.front_end else { return Ok(()) };
        front_end.check().context("\"front_end\"")?;
        let features = front_end.signals()?.latest().len();
        check_len("the emission's \"columns\"", self.emission.columns().len(), features, "features")
    }
}

/// A chain's tables, end to end.
pub(crate) struct UnfoldedChain {
    pub start: Vec<f32>,
    pub transition: Vec<f32>,
}
