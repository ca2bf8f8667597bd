//! A model file compiled to an image, and run on a log's rows. All of the command's HMM arithmetic is the
//! library's.

mod batch;
mod build;
mod image;
mod number;
mod rows;
mod streams;

use crate::input::{Log, Sequence};
use crate::model_file::{Emission, Spec};
use crate::output::count;
use anyhow::Result;
use bumpalo::Bump;
use rows::{Models, with_models};
use uhmm::Error;
use uhmm::raw::{ClassifierView, Image};

pub use batch::{Observations, check_cells};
pub use build::{Built, Learnt, build, check, write_back};
pub use image::{Arithmetic, image, thresholds};
pub use number::{Number, integers, units};
pub use rows::Row;
pub use streams::{Follow, Scored, Spot};

/// The image of some models in f32, checked, in an arena.
pub fn float_image<'a>(specs: &[Spec], arena: &'a Bump) -> Result<Image<'a>> {
    let words = image::write(specs, Arithmetic::Floats, image::Rules::none())?;
    Ok(Image::check(arena.alloc_slice_copy(&words))?)
}

/// The models of an image that lies in an arena. A call for one model takes the first.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    specs: &'a [Spec],
    models: Models<'a>,
}

impl<'a> Compiled<'a> {
    /// One model, in f32.
    pub fn new(spec: &'a Spec, arena: &'a Bump) -> Result<Self> {
        Self::all(std::slice::from_ref(spec), Arithmetic::Floats, arena)
    }

    /// Models that read a log alike.
    pub fn all(specs: &'a [Spec], arithmetic: Arithmetic, arena: &'a Bump) -> Result<Self> {
        let models = if arithmetic.is_fixed() {
            let words = image::write(specs, arithmetic, image::Rules::none())?;
            let units = arena.alloc_slice_copy(&units(&specs[0].emission));
            Models::fixed(&Image::check(arena.alloc_slice_copy(&words))?, units, arena)?
        } else {
            Models::floats(&float_image(specs, arena)?, arena)?
        };
        Ok(Self { specs, models })
    }

    /// Each model alone.
    pub fn each(self) -> impl Iterator<Item = Self> {
        let only = move |(index, specs)| Self { specs, models: self.models.only(index) };
        self.specs.chunks(1).enumerate().map(only)
    }

    pub fn states(&self) -> usize {
        self.specs[0].states.len()
    }

    /// Whether its chain [mixes](uhmm::raw::Shape::mixes).
    pub fn mixes(&self) -> bool {
        with_models!(self.models, |models| models[0].chain().shape().mixes)
    }

    /// Its emission, if that is a classifier in f32.
    pub fn classifier(&self) -> Option<ClassifierView<'a>> {
        if let Models::Classifier(models) = self.models { Some(models[0].emission()) } else { None }
    }

    /// Says so if a sequence has too few rows for any of the models to reach its end.
    pub fn too_short(&self, sequence: &Sequence) -> Option<String> {
        let (fewest, rows) =
            (self.specs.iter().filter_map(fewest_rows).min()?, sequence.rows.len());
        (rows < fewest).then(|| {
            format!(
                "the recording is too short: it has {}, and it takes {fewest} to reach a model's end",
                count(rows, "row")
            )
        })
    }

    /// Places an error that the library gave for a whole sequence at the row that causes it, or else
    /// at the sequence's first.
    pub fn locate(&self, log: &Log, sequence: &Sequence, error: Error) -> anyhow::Error {
        let mut filter = self.filter();
        let row = log.observations(&sequence.rows).position(|row| filter.push(row, false).is_err());
        let cause = match (row, error) {
            (None, Error::Impossible) => {
                self.too_short(sequence).unwrap_or("the model gives its rows probability 0".into())
            }
            _ => self.explain(error),
        };
        let row = sequence.rows.start + row.unwrap_or(0);
        log.fault(row, format_args!("in sequence {:?}, {cause}", sequence.name))
    }

    /// Why the library refused a row, in the terms of a log.
    pub fn explain(&self, error: Error) -> String {
        match (error, &self.specs[0].emission) {
            (Error::Reading, Emission::Classifier { .. }) => {
                "a classifier's outputs must be probabilities, from 0 to 1".into()
            }
            (Error::Reading, Emission::Codebook { .. }) => {
                "this reading is too far from every centre".into()
            }
            (Error::Impossible, _) => {
                "the model gives this row probability 0, after the rows before it".into()
            }
            (error, _) => error.to_string(),
        }
    }
}

/// The fewest rows in which a path gets from the start to an end, if one ever does.
fn fewest_rows(spec: &Spec) -> Option<usize> {
    let (states, mut reached) = (spec.states.len(), spec.start.clone());
    (1..=states).find(|_| {
        let sources = Vec::from_iter((0..states).filter(|&state| reached[state] > 0.0));
        for &source in &sources {
            for (own, &probability) in reached.iter_mut().zip(&spec.transition[source]) {
                *own = own.max(probability);
            }
        }
        sources.iter().any(|&state| spec.end.get(state) != Some(&0.0))
    })
}
