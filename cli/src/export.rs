//! `uhmm export`.

use crate::input::{one_of, read_model};
use crate::output::{check_output, replace_file, tell};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use uhmm_trainer::ModelFile;
use uhmm_trainer::export::{Exported, Language, Options, export, image};
use uhmm_trainer::kinds::Quantised;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The source to write, or the image alone. In C, NAME begins every identifier
    #[arg(short, long, value_name = "NAME.h|NAME.rs|NAME.uhmm")]
    output: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Refuse to write an image unless it suits firmware that was built with this model
    #[arg(long, value_name = "OLD.json")]
    replaces: Option<PathBuf>,
}

/// The arguments that name no file.
#[derive(clap::Args)]
pub struct Choices {
    /// The most readings by which the decoder may trail [default: 64]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=uhmm::MAX_LAG as i64))]
    lag: Option<u32>,
    /// Make a classifier's streams take TensorFlow Lite's quantised softmax output
    #[arg(long, value_name = "TYPE", value_parser = one_of!(
        "int8" => Quantised::Int8, "Out of 256, counting from -128";
        "uint8" => Quantised::Uint8, "Out of 256";
        "int16" => Quantised::Int16, "Out of 32768";
        "int16-full" => Quantised::Int16Full, "Out of 65536, counting from -32768";
    ))]
    input: Option<Quantised>,
    /// Write a fixed-point model, for a core without an FPU
    #[arg(long)]
    fixed_point: bool,
    /// Add functions that check the device's tables and answers against this computer's
    #[arg(long)]
    self_test: bool,
    /// Let a header take an image in place of its own model, and give it a learner
    #[arg(long)]
    updatable: bool,
}

pub fn run(Arguments { model, output, choices, replaces }: &Arguments) -> Result<()> {
    check_output(output, &[model, replaces.as_ref().unwrap_or(model)])?;
    let (file, old) = (read_model(model)?, replaces.as_deref().map(read_model).transpose()?);
    choices.write(&file, old.as_ref(), output)
}

impl Choices {
    /// Writes source or an image, as the `output` is named. An image must suit the model that it `replaces`.
    pub fn write(
        &self,
        file: &ModelFile,
        replaces: Option<&ModelFile>,
        output: &Path,
    ) -> Result<()> {
        let &Self { lag, input, fixed_point, self_test, updatable } = self;
        let options = Options { lag, input, fixed_point, self_test, updatable };
        let name = &output.file_stem().unwrap_or_default().to_string_lossy();
        let language = match output.extension().and_then(|extension| extension.to_str()) {
            Some("uhmm") => return replace_file(output, &image(file, options, replaces)?),
            _ if replaces.is_some() => {
                bail!("--replaces is for an image: name the output NAME.uhmm")
            }
            Some("h" | "hpp") => Language::C { name },
            Some("rs") => Language::Rust,
            _ => bail!(
                "name the output NAME.h for C or C++, NAME.rs for Rust, or NAME.uhmm for an image"
            ),
        };
        let Exported { source, findings } = export(file, language, options)?;
        replace_file(output, &source)?;
        findings.into_iter().for_each(tell);
        Ok(())
    }
}
