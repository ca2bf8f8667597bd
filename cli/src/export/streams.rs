//! Which of the library's streams an exported model gets, in either language.

use super::Options;
use crate::compiled::{Compiled, Encoder};
use crate::decode::DEFAULT_LAG;
use crate::model_file::{Emission, ModelFile};
use anyhow::{Result, ensure};
use uhmm::exported::Mixing;

/// TensorFlow Lite's quantised softmax outputs.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Input {
    /// Out of 256, counting from -128
    Int8,
    /// Out of 256
    Uint8,
    /// Out of 32768
    Int16,
}

/// How a stream holds its probabilities.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Mixing,
    Guarded,
    /// For a bank in which only some models mix.
    Either,
    Fixed,
}

impl Form {
    /// As the library's Rust has it. Its C functions have it in small letters.
    pub fn name(self) -> &'static str {
        ["Mixing", "Guarded", "Either", "Fixed"][self as usize]
    }

    /// The words that it needs for each state.
    pub fn rows(self) -> usize {
        if self == Self::Mixing { 1 } else { 2 }
    }

    /// That of a model's filter, in floating point.
    pub fn of(Compiled { model, encoder }: &Compiled) -> Self {
        let mixes = match encoder {
            Encoder::Classifier(classifier) => Mixing::suits(&model.chain, classifier),
            _ => Mixing::suits(&model.chain, &model.symbols),
        };
        if mixes { Self::Mixing } else { Self::Guarded }
    }
}

pub struct Streams {
    /// That of the filter or the bank.
    pub form: Form,
    /// That of the decoder, which asks only whether the chain mixes.
    pub decoder: Form,
    pub lag: usize,
    /// The kind of input, as the library's C functions name it, and one item's type in C and in Rust.
    pub input: &'static str,
    pub item: (&'static str, &'static str),
}

impl Streams {
    pub fn new(file: &ModelFile, models: &[Compiled], options: Options) -> Result<Self> {
        let is_classifier = matches!(file.emission(), Emission::Classifier { .. });
        ensure!(
            is_classifier || options.input.is_none(),
            "--input is for a classifier's outputs, and this model's emission is {}",
            file.emission().kind()
        );
        ensure!(
            !file.is_bank() || options.lag.is_none(),
            "--lag is for one model's decoder, and this is a bank"
        );
        let form = match Form::of(&models[0]) {
            _ if options.fixed_point => Form::Fixed,
            _ if is_classifier && file.is_bank() => Form::Either,
            first if models.iter().all(|model| Form::of(model) == first) => first,
            _ => Form::Either,
        };
        let decoder = match form {
            Form::Fixed => form,
            _ if models[0].model.chain.mixes() => Form::Mixing,
            _ => Form::Guarded,
        };
        let (input, item) = match (file.emission(), options.input) {
            (Emission::Gaussian { .. }, _) => ("gaussians", ("float", "f32")),
            (Emission::Codebook { .. }, _) if form != Form::Fixed => ("codebook", ("float", "f32")),
            (Emission::Classifier { .. }, None) => ("float", ("float", "f32")),
            (_, Some(Input::Int8)) => ("int8", ("int8_t", "i8")),
            (_, Some(Input::Uint8)) => ("uint8", ("uint8_t", "u8")),
            (_, Some(Input::Int16)) => ("int16", ("int16_t", "i16")),
            _ => ("symbols", ("uint8_t", "u8")),
        };
        Ok(Self {
            form,
            decoder,
            lag: options.lag.map_or(DEFAULT_LAG, |lag| lag as usize),
            input,
            item,
        })
    }

    /// Whether the input is a classifier's outputs.
    pub fn takes_outputs(&self) -> bool {
        matches!(self.input, "float" | "int8" | "uint8" | "int16")
    }

    pub fn takes_symbols(&self) -> bool {
        self.input == "symbols"
    }
}
