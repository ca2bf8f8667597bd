//! Which of the library's streams an exported model gets, in either language.

use super::Options;
use crate::compiled::{Compiled, Encoder, Fixed, Integers};
use crate::decode::DEFAULT_LAG;
use crate::model_file::{Emission, ModelFile, Quantised};
use anyhow::{Result, ensure};
use uhmm::exported::Mixing;

/// How a stream holds its probabilities.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Mixing,
    Guarded,
    /// For a bank in which only some models mix.
    Either,
    Fixed,
    FixedMixing,
}

impl Form {
    /// As the library's Rust has it. Its C functions have it in small letters.
    pub fn name(self) -> &'static str {
        ["Mixing", "Guarded", "Either", "Fixed", "FixedMixing"][self as usize]
    }

    /// The words that it needs for each state.
    pub fn rows(self) -> usize {
        if matches!(self, Self::Mixing | Self::FixedMixing) { 1 } else { 2 }
    }

    /// That of a model's filter, in floating point.
    pub fn of(Compiled { model, encoder, .. }: &Compiled) -> Self {
        if Mixing::suits(&model.chain, encoder) { Self::Mixing } else { Self::Guarded }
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
    /// The type of a classifier's outputs, unless they are floats.
    pub outputs: Option<Quantised>,
}

impl Streams {
    pub fn new(
        file: &ModelFile,
        (models, fixed): (&[Compiled], &[Fixed]),
        options: Options,
    ) -> Result<Self> {
        let is_classifier = file.emission().is_classifier();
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
            _ if options.fixed_point && !file.is_bank() && fixed[0].shorts.is_some() => {
                Form::FixedMixing
            }
            _ if options.fixed_point => Form::Fixed,
            _ if is_classifier && file.is_bank() => Form::Either,
            first if models.iter().all(|model| Form::of(model) == first) => first,
            _ => Form::Either,
        };
        let decoder = match form {
            Form::Fixed | Form::FixedMixing => form,
            _ if models[0].model.chain.mixes() => Form::Mixing,
            _ => Form::Guarded,
        };
        let outputs = match file.emission() {
            Emission::Classifier { outputs, .. } => {
                options.input.or(*outputs).or(options.fixed_point.then_some(Quantised::Int16))
            }
            _ => None,
        };
        let (floats, integers) = (("float", "f32"), ("int32_t", "i32"));
        let (input, item) = match (outputs, fixed.first().map(|own| own.encoder), models[0].encoder)
        {
            (Some(Quantised::Int8), ..) => ("int8", ("int8_t", "i8")),
            (Some(Quantised::Uint8), ..) => ("uint8", ("uint8_t", "u8")),
            (Some(Quantised::Int16), ..) => ("int16", ("int16_t", "i16")),
            (_, Some(Integers::Columns(..)), _) => ("columns", integers),
            (_, Some(Integers::Codebook(..)), _) => ("codebook", integers),
            (_, Some(_), _) | (.., Encoder::Symbols(_)) => ("symbols", ("uint8_t", "u8")),
            (.., Encoder::Gaussians(_)) => ("gaussians", floats),
            (.., Encoder::Codebook(_)) => ("codebook", floats),
            (.., Encoder::Parts(_)) => ("parts", floats),
            (.., Encoder::Classifier(_)) => ("float", floats),
        };
        Ok(Self {
            form,
            decoder,
            lag: options.lag.map_or(DEFAULT_LAG, |lag| lag as usize),
            input,
            item,
            outputs,
        })
    }

    /// Whether the input is a classifier's outputs.
    pub fn takes_outputs(&self) -> bool {
        matches!(self.input, "float" | "int8" | "uint8" | "int16")
    }

    /// Whether it is a reading in whole units.
    pub fn takes_integers(&self) -> bool {
        self.item.1 == "i32"
    }

    pub fn takes_symbols(&self) -> bool {
        self.input == "symbols"
    }
}
