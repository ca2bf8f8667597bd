//! A model with the right names, shape and codebook, that has learnt nothing else yet.

use super::bursts::{STEADY, shape};
use super::options::{Kind, Options};
use crate::data::DataSet;
use crate::finding::Finding;
use crate::k_means::{Clusters, Moments, k_means, moments};
use crate::kinds::{
    Categorical, Classifier, Codebook, Covariance, Emission, Gaussian, Mixture, Part, Poisson,
};
use crate::model::Spec;
use anyhow::{Result, ensure};
use std::ops::Range;
use uhmm::Random;
use uhmm::parts::MAX_CORRELATED;

const DEFAULT_CENTRES: u8 = 16;
/// Only a spotter may leave its number of states unsaid.
const SPOTTER_STATES: u16 = 8;

/// What blank models of any number of states share.
pub struct Blank<'a> {
    options: &'a Options,
    kinds: &'a [Kind],
    /// Each column's, over the whole data set.
    moments: Vec<Moments>,
    /// Each column's, if it holds counts that come in bursts, and otherwise [`STEADY`].
    shapes: Vec<f32>,
    clusters: Option<Clusters>,
    classifier: Option<Classifier>,
}

impl<'a> Blank<'a> {
    /// It gives a classifier's outputs their final values.
    pub fn new(data: &mut DataSet, kinds: &'a [Kind], options: &'a Options) -> Result<Self> {
        let clusters = (kinds[0] == Kind::Codebook).then(|| {
            let readings = Vec::from_iter(data.observations(&(0..data.rows())).flatten());
            let count = options.centres.unwrap_or(DEFAULT_CENTRES).into();
            k_means(&readings, count, options.standardize, &mut Random::new(options.seed))
        });
        let classifier =
            (kinds[0] == Kind::Classifier).then(|| Classifier::blank(data)).transpose()?;
        let moments = (0..kinds.len()).map(|column| moments(data.column(column))).collect();
        // No pseudocount asks for the textbook's model.
        let may_burst = |column: usize| {
            kinds[column] == Kind::Poisson && options.training.pseudocounts.emission > 0.0
        };
        let shapes = (0..kinds.len())
            .map(|column| if may_burst(column) { shape(data, column) } else { STEADY });
        Ok(Self { options, kinds, moments, shapes: shapes.collect(), clusters, classifier })
    }

    /// The part for some columns of one kind.
    fn part(&self, data: &DataSet, places: Range<usize>, states: usize) -> Result<Part> {
        let (columns, moments) = (&data.columns[places.clone()], &self.moments[places.clone()]);
        let (mixtures, covariance) =
            (self.options.mixtures, self.options.covariance.unwrap_or_default());
        Ok(match (self.kinds[places.start], &self.clusters, &self.classifier) {
            (_, Some(clusters), _) => Part::Codebook(Codebook::blank(columns, clusters, states)),
            (_, _, Some(classifier)) => Part::Classifier(classifier.clone()),
            (Kind::Categorical, ..) => Part::Categorical(Categorical::blank(
                &columns[0],
                &data.symbols[places.start].names,
                states,
            )),
            (Kind::Poisson, ..) => {
                let shapes = Some(&self.shapes[places])
                    .filter(|own| own.iter().any(|&shape| shape != STEADY));
                Part::Poisson(Poisson::blank(columns, moments, shapes.unwrap_or_default(), states))
            }
            _ if self.options.shapes_gaussians() => {
                ensure!(
                    covariance == Covariance::Diagonal || columns.len() <= MAX_CORRELATED,
                    "--covariance full is for at most {MAX_CORRELATED} columns, and there are {}. Choose some with --observe",
                    columns.len()
                );
                Part::Mixture(Mixture::blank(columns, moments, states, mixtures.into(), covariance))
            }
            _ => Part::Gaussian(Gaussian::blank(columns, moments, states)),
        })
    }

    /// The names of the labels' states, or else of so many.
    fn states(&self, data: &DataSet, count: Option<u16>) -> Result<Vec<String>> {
        let (mut labels, is_labelled) = (data.labels.clone(), data.label_column.is_some());
        labels.sort();
        ensure!(
            labels.names.len() <= uhmm::MAX_STATES,
            Finding::of_data(format_args!(
                "--state has {} different labels, and a model has at most 256 states",
                labels.names.len()
            ))
        );
        ensure!(
            !is_labelled || !labels.names.is_empty(),
            Finding::of_data("the column of --state is empty")
        );
        ensure!(
            !is_labelled || count.is_none(),
            "with --class, --left-right or a classifier, the labels are the states: leave out --states"
        );
        if let Some(classifier) = &self.classifier {
            let own = classifier.columns.len().max(2);
            ensure!(
                count.is_none_or(|states| usize::from(states) == own),
                "a classifier has a column for each state, or one for two, so --states must be {own}"
            );
            return classifier.states(&labels);
        } else if is_labelled {
            return Ok(labels.names);
        }
        ensure!(
            count.is_some() || self.options.background.is_some(),
            "without labels, give the number of states to find with --states"
        );
        Ok((0..count.unwrap_or(SPOTTER_STATES)).map(|state| format!("s{state}")).collect())
    }

    /// One with the labels' states, or else so many.
    pub fn model(&self, data: &DataSet, count: Option<u16>) -> Result<Spec> {
        let (states, mut places) = (self.states(data, count)?, 0..0);
        let parts = self.kinds.chunk_by(|a, b| a == b && *a != Kind::Categorical).map(|run| {
            places = places.end..places.end + run.len();
            self.part(data, places.clone(), states.len())
        });
        let emission = Emission::new(parts.collect::<Result<_>>()?);
        Ok(Spec::with_even_chain(states, emission))
    }
}
