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

    /// For each label, the labelled steps that its means count as.
    pub(crate) fn priors(&self) -> Vec<f32> {
        ByLabel::new(self).priors()
    }

    /// The record of its [`Learner`]. Only Gaussians and their mixtures have one, and no monitor does.
    pub(crate) fn learner(&self) -> Option<Vec<u32>> {
        let part = self.emission.only().filter(|_| self.monitor.is_none())?;
        if !matches!(part, Part::Gaussian(_) | Part::Mixture(_)) {
            return None;
        }
        let (labels, ranges) = (ByLabel::new(self), self.emission.valid());
        let mut centres = Vec::new();
        for members in &labels.members {
            centres.extend((0..ranges.len()).map(|feature| {
                let weighted = |own: &Member| own.share * part.moments(own.state, feature).mean;
                members.iter().map(weighted).sum::<f32>()
            }));
        }
        let of_states = &Vec::from_iter(labels.of_states.iter().map(|&label| label as u32));
        let mut record = Vec::new();
        Learner { ranges: &ranges, priors: &labels.priors(), of_states, centres: &centres }
            .write(&mut record);
        Some(record)
    }
}

/// A model's states, grouped by their labels.
struct ByLabel<'a> {
    spec: &'a Spec,
    /// The label of each state.
    of_states: Vec<usize>,
    /// The states of each label.
    members: Vec<Vec<Member>>,
}

struct Member {
    state: usize,
    /// Its share of its label's steps.
    share: f32,
}

impl<'a> ByLabel<'a> {
    fn new(spec: &'a Spec) -> Self {
        let of_states = spec.label_numbers();
        let steps = |state| spec.rests_on.get(state).map_or(1.0, |own| own + 1.0);
        let members_of = |label: usize| {
            let states = (0..of_states.len()).filter(|&state| of_states[state] == label);
            let total: f32 = states.clone().map(steps).sum();
            states.map(|state| Member { state, share: steps(state) / total }).collect()
        };
        let members = (0..spec.label_names().len()).map(members_of).collect();
        Self { spec, of_states, members }
    }

    fn priors(&self) -> Vec<f32> {
        let prior = |(label, members): (usize, &Vec<Member>)| {
            let leaving = |&Member { state, share }: &Member| {
                let exits = self.spec.transition[state].iter().zip(&self.of_states);
                share * exits.filter(|(_, next)| **next != label).map(|own| own.0).sum::<f32>()
            };
            // An empty sum is -0, and a label that is never left must last +∞.
            let visit = 1.0 / members.iter().map(leaving).sum::<f32>().abs();
            (SHARE_OF_A_VISIT * visit).clamp(LEAST_PRIOR, MOST_PRIOR)
        };
        self.members.iter().enumerate().map(prior).collect()
    }
}
