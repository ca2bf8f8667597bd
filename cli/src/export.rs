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
    /// The model file, from `uhmm train`
    #[arg(value_name = "MODEL.json")]
    model: PathBuf,
    /// The file to write: a C header, Rust source, or a binary image for --updatable firmware. In C, NAME prefixes every identifier
    #[arg(short, long, value_name = "NAME.h|NAME.rs|NAME.uhmm")]
    output: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Fail if firmware built from this older model would refuse the image. Give the same --lag and --fixed-point as for its header
    #[arg(long, value_name = "OLD.json")]
    replaces: Option<PathBuf>,
}

/// The arguments that name no file.
#[derive(clap::Args)]
pub struct Choices {
    /// The longest delay of the decoder, in steps. A step is one reading, or one block if the model has blocks [default: 64]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=uhmm::MAX_LAG as i64))]
    lag: Option<u32>,
    /// For a model that smooths a classifier: the type of the TensorFlow Lite softmax tensor that firmware will push [default: that of the training log]
    #[arg(long, value_name = "TYPE", value_parser = one_of!(
        "int8" => Quantised::Int8, "Probability = (value + 128) / 256";
        "uint8" => Quantised::Uint8, "Probability = value / 256";
        "int16" => Quantised::Int16, "Probability = value / 32768";
        "int16-full" => Quantised::Int16Full, "Probability = (value + 32768) / 65536";
    ))]
    input: Option<Quantised>,
    /// Write a fixed-point model, for a core without an FPU
    #[arg(long)]
    fixed_point: bool,
    /// Add functions that check the device's tables and answers against this computer's
    #[arg(long)]
    self_test: bool,
    /// Add C functions that load a new model (NAME.uhmm) at run time, and that personalise a Gaussian model on the device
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
