//! How much a model's estimates count for, beside a new log.

use super::spec::Spec;
use crate::kinds::{Part, check_len};
use anyhow::{Result, ensure};
use uhmm::raw::Learner;

/// Means differ from one wearer or machine to the next, however many others a model has seen. And the steps of a visit
/// are much alike. So beside labelled steps, a mean counts as this share of a usual visit, within these limits.
const SHARE_OF_A_VISIT: f32 = 0.25;
const LEAST_PRIOR: f32 = 8.0;
const MOST_PRIOR: f32 = 1024.0;

impl Spec {
    pub(super) fn check_rests_on(&self) -> Result<()> {
        if !self.rests_on.is_empty() {
            check_len("\"rests_on\"", self.rests_on.len(), self.states.len(), "states")?;
        }
        let are_sound = self.rests_on.iter().all(|own| (0.0..=1e30).contains(own));
        ensure!(are_sound, "each of \"rests_on\" is from 0 to 1e30");
        Ok(())
    }

    /// A label's states, each with its share of the label's steps.
    fn shares(&self, label: usize) -> Vec<(usize, f32)> {
        let numbers = self.label_numbers();
        let states = (0..numbers.len()).filter(|&state| numbers[state] == label);
        let steps = |state| self.rests_on.get(state).map_or(1.0, |own| own + 1.0);
        let all: f32 = states.clone().map(steps).sum();
        states.map(|state| (state, steps(state) / all)).collect()
    }

    /// For each label, the labelled steps that its means count as.
    pub(crate) fn priors(&self) -> Vec<f32> {
        let numbers = self.label_numbers();
        let prior = |label: usize| {
            let leaving = |(state, share): (usize, f32)| {
                let exits = self.transition[state].iter().zip(&numbers);
                share * exits.filter(|(_, next)| **next != label).map(|own| own.0).sum::<f32>()
            };
            let visit = 1.0 / self.shares(label).into_iter().map(leaving).sum::<f32>().abs();
            (SHARE_OF_A_VISIT * visit).clamp(LEAST_PRIOR, MOST_PRIOR)
        };
        (0..self.label_names().len()).map(prior).collect()
    }

    /// The record of its [`Learner`]. Only Gaussians and their mixtures have one.
    pub(crate) fn learner(&self) -> Option<Vec<u32>> {
        let part = self.emission.only();
        let part = part.filter(|own| matches!(own, Part::Gaussian(_) | Part::Mixture(_)))?;
        let (priors, ranges, mut record) = (self.priors(), self.emission.valid(), Vec::new());
        let mut centres = Vec::new();
        for shares in (0..priors.len()).map(|label| self.shares(label)) {
            centres.extend((0..ranges.len()).map(|feature| {
                let each =
                    shares.iter().map(|&(state, share)| share * part.moments(state, feature).mean);
                each.sum::<f32>()
            }));
        }
        let of_states = &Vec::from_iter(self.label_numbers().into_iter().map(|own| own as u32));
        Learner { ranges: &ranges, priors: &priors, of_states, centres: &centres }
            .write(&mut record);
        self.monitor.is_none().then_some(record)
    }
}
