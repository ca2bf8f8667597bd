//! The calls behind the stand-ins for hmmlearn's estimators. `x` has f32 rows, and `lengths` parts them into sequences.

use crate::arrays::{elements, results};
use crate::calls::{interruptible, raise};
use crate::model::Model;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use std::ops::ControlFlow;
use uhmm::{PerTable, Stop, Training};
use uhmm_trainer::kinds::Covariance;
use uhmm_trainer::model::Spec;
use uhmm_trainer::sample::{Drawn, sample, stationary};
use uhmm_trainer::textbook::{self, Samples};
use uhmm_trainer::train::{Choice, Kind, Options, textbook as training};
use uhmm_trainer::{DataSet, Labels, ModelFile};

fn model_of(spec: Spec) -> Model {
    Model(ModelFile::new(Vec::new(), vec![spec]))
}

/// The sizes of a model, as `uhmm._native.Shape` has them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Shape {
    states: u16,
    /// There are none unless it is categorical.
    symbols: usize,
    has_counts: bool,
    mixtures: u8,
    is_full: bool,
}

/// A model whose every state is as all the rows are.
#[pyfunction]
pub fn blank(py: Python, shape: Shape, columns: Vec<String>, x: PyBuffer<f32>) -> PyResult<Model> {
    let Shape { states, symbols, has_counts, mixtures, is_full } = shape;
    let kind = match (symbols, has_counts) {
        (1.., _) => Kind::Categorical,
        (0, true) => Kind::Poisson,
        (0, false) => Kind::Gaussian,
    };
    let options = Options {
        states: Some(states..=states),
        kinds: vec![Choice { column: None, kind }],
        mixtures,
        covariance: is_full.then_some(Covariance::Full),
        ..Options::default()
    };
    let values = elements(&x)?;
    let blank = py.detach(|| {
        let mut data = DataSet::new(&columns, values.to_vec())?;
        data.symbols[0] = Labels::new(&Vec::from_iter((0..symbols).map(|own| own.to_string())));
        training::blank(&mut data, &options)
    });
    blank.map(model_of).map_err(raise)
}

/// The settings of Baum-Welch, as `uhmm._native.Settings` has them. Tables are in the order start, transition, emission.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    pseudocounts: [f32; 3],
    frozen: [bool; 3],
    least_variance: f32,
    iterations: u32,
    tolerance: f32,
}

fn per_table<T>([start, transition, emission]: [T; 3]) -> PerTable<T> {
    PerTable { start, transition, emission }
}

/// As `uhmm._native.Fitted` has it.
#[derive(IntoPyObject)]
struct Fitted {
    model: Model,
    history: Vec<f64>,
    has_converged: bool,
}

#[pyclass(frozen, module = "uhmm._native")]
pub struct Textbook(textbook::Textbook);

impl Textbook {
    /// Training outlives a call that is interrupted, so it has its own copy of the rows.
    fn lesson(&self, py: Python, x: &PyBuffer<f32>, lengths: &[usize]) -> PyResult<DataSet> {
        let (samples, spec) = (Samples { values: elements(x)?, lengths }, self.0.spec());
        py.detach(|| samples.check(spec).map(|()| samples.to_data(spec))).map_err(raise)
    }
}

#[pymethods]
impl Textbook {
    #[new]
    fn new(model: &Model) -> PyResult<Self> {
        textbook::Textbook::new(model.0.models[0].clone()).map(Self).map_err(raise)
    }

    fn log_likelihood(&self, py: Python, x: PyBuffer<f32>, lengths: Vec<usize>) -> PyResult<f64> {
        let samples = Samples { values: elements(&x)?, lengths: &lengths };
        py.detach(|| self.0.log_likelihood(samples)).map_err(raise)
    }

    fn viterbi(
        &self,
        py: Python,
        x: PyBuffer<f32>,
        lengths: Vec<usize>,
        mut path: PyBuffer<i64>,
    ) -> PyResult<f64> {
        let samples = Samples { values: elements(&x)?, lengths: &lengths };
        let path = results(&mut path, lengths.iter().sum())?;
        py.detach(|| self.0.viterbi(samples, path)).map_err(raise)
    }

    fn posteriors(
        &self,
        py: Python,
        x: PyBuffer<f32>,
        lengths: Vec<usize>,
        mut posteriors: PyBuffer<f64>,
    ) -> PyResult<f64> {
        let samples = Samples { values: elements(&x)?, lengths: &lengths };
        let cells = lengths.iter().sum::<usize>() * self.0.spec().states.len();
        let posteriors = results(&mut posteriors, cells)?;
        py.detach(|| self.0.posteriors(samples, posteriors)).map_err(raise)
    }

    fn sample(
        &self,
        py: Python,
        seed: u64,
        mut x: PyBuffer<f32>,
        mut path: PyBuffer<i64>,
    ) -> PyResult<()> {
        let (rows, width) = (path.item_count(), self.0.spec().emission.columns().len());
        let rows_of_x = results(&mut x, rows * width)?.chunks_mut(width);
        let mut places = rows_of_x.zip(results(&mut path, rows)?);
        let take = move |Drawn { state, values }: Drawn| {
            let Some((row, place)) = places.next() else { return Ok(ControlFlow::Break(())) };
            row.copy_from_slice(values);
            *place = state as i64;
            Ok(ControlFlow::Continue(()))
        };
        py.detach(|| sample(self.0.spec(), seed, take)).map_err(raise)
    }

    fn stationary(&self) -> PyResult<Vec<f32>> {
        stationary(self.0.spec()).map_err(raise)
    }

    /// A starting point, of which this is the blank form.
    fn guess(
        &self,
        py: Python,
        x: PyBuffer<f32>,
        lengths: Vec<usize>,
        seed: u64,
    ) -> PyResult<Model> {
        let (data, mut spec) = (self.lesson(py, &x, &lengths)?, self.0.spec().clone());
        let guessed = interruptible(py, move |progress| {
            training::guess(&data, &mut spec, seed, progress).map(|()| model_of(spec))
        });
        guessed?.map_err(raise)
    }

    fn fit(
        &self,
        py: Python,
        x: PyBuffer<f32>,
        lengths: Vec<usize>,
        settings: Settings,
    ) -> PyResult<Fitted> {
        let (data, mut spec) = (self.lesson(py, &x, &lengths)?, self.0.spec().clone());
        let settings = Training {
            pseudocounts: per_table(settings.pseudocounts),
            frozen: per_table(settings.frozen),
            least_variance: settings.least_variance,
            iterations: settings.iterations,
            tolerance: settings.tolerance,
            ..Training::DEFAULT
        };
        let fitted = interruptible(py, move |progress| {
            let own = training::fit(&data, &mut spec, &settings, progress)?;
            let has_converged = own.fit.stop != Stop::IterationLimit;
            Ok(Fitted { model: model_of(spec), history: own.log_likelihoods, has_converged })
        });
        fitted?.map_err(raise)
    }
}
