//! Where logs and model files come from.

use crate::output::{has_extension, warn};
use anyhow::{Context, Error, Result, anyhow};
use std::{fs::File, io::Read, path::Path};
use uhmm_logs::{Input, Listener, Log, Mark, Rows, Source, parse_number, utf8};
use uhmm_trainer::model::MAX_BYTES;
use uhmm_trainer::{Labels, ModelFile, Row, RowSource};

/// Parses one of some words, each of which stands for a value of a library's own type.
macro_rules! one_of {
    ($($word:literal => $value:expr $(, $help:literal)?;)*) => {
        clap::builder::TypedValueParser::map(
            clap::builder::PossibleValuesParser::new([$(clap::builder::PossibleValue::new($word)$(.help($help))?),*]),
            |word| match word.as_str() {
                $($word => $value,)*
                _ => unreachable!("the parser takes no other word"),
            },
        )
    };
}
pub(crate) use one_of;

/// The arguments that say how logs are read.
#[derive(clap::Args)]
pub struct Reading {
    /// The column names in order, for a log that has no header or the wrong one
    #[arg(long, value_name = "NAME,...")]
    columns: Option<String>,
    /// Start a new sequence wherever the value in this column changes
    #[arg(long, value_name = "COL")]
    sequence: Option<String>,
    /// The decimal mark, for a log with ambiguous numbers such as 1,234
    #[arg(long, value_name = "MARK", value_parser = one_of!("point" => Mark::Point; "comma" => Mark::Comma;))]
    decimal: Option<Mark>,
    /// Numbers or words that stand for a missing reading. "none" stops train from dropping values that look like error codes
    #[arg(long, value_name = "VALUE,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = code)]
    missing: Vec<Code>,
    /// Fail at the first stray line or damaged row, instead of carrying on
    #[arg(long)]
    strict: bool,
}

/// One value of `--missing`.
#[derive(Clone, PartialEq)]
enum Code {
    Number(f32),
    Word(String),
    /// Nothing is to be taken for an error code.
    None,
}

fn code(text: &str) -> Result<Code, &'static str> {
    match (parse_number(text), text.trim()) {
        (Some(number), _) => Ok(Code::Number(number)),
        (_, "none") => Ok(Code::None),
        (_, "") => Err("this takes numbers, words, or none"),
        (_, word) => Ok(Code::Word(word.into())),
    }
}

impl Reading {
    pub fn source(&self) -> Source {
        let (mut missing, mut missing_words) = (Vec::new(), Vec::new());
        for code in &self.missing {
            match code {
                Code::Number(number) => missing.push(*number),
                Code::Word(word) => missing_words.push(word.clone()),
                Code::None => {}
            }
        }
        Source {
            columns: self.columns.clone(),
            sequence: self.sequence.clone(),
            decimal: self.decimal,
            missing,
            missing_words,
            strict: self.strict,
            listener: Listener::new(|remark| warn(remark)),
        }
    }

    /// Whether training is to look for error codes.
    pub fn finds_codes(&self) -> bool {
        !self.missing.contains(&Code::None)
    }
}

/// A log's rows, with a copy of their values if they are to be drawn.
pub struct Recorded {
    pub rows: Rows,
    pub values: Option<Vec<f32>>,
}

impl Recorded {
    /// Gives a finding on the latest row its file and its line.
    pub fn locate(&self, error: Error) -> Error {
        error.downcast_ref().map(|finding| self.rows.table.locate(finding)).unwrap_or(error)
    }
}

impl RowSource for Recorded {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let row = self.rows.next_row()?;
        if let Some((row, values)) = row.zip(self.values.as_mut()) {
            values.extend(row.values);
        }
        Ok(row)
    }

    fn labels(&self) -> &Labels {
        self.rows.labels()
    }

    fn is_live(&self) -> bool {
        self.rows.is_live()
    }
}

/// Gives a `job` the rows of a log in order of time: as they come, unless they must be reordered or resampled.
///
/// In that case it also gets the step at which each of the file's rows lies, and otherwise no steps.
pub fn feed<T>(
    Input { rows, timeline }: Input,
    keeps_values: bool,
    job: impl FnOnce(&mut dyn RowSource, Vec<usize>) -> Result<T>,
) -> Result<Fed<T>> {
    if timeline.is_plain() {
        let mut rows = Recorded { rows, values: keeps_values.then(Vec::new) };
        let answer = job(&mut rows, Vec::new()).map_err(|error| rows.locate(error))?;
        return Ok(Fed { answer, values: rows.values });
    }
    let mut log = Log { is_decoded: true, ..Log::default() };
    log.append(rows, None, timeline)?;
    let answer =
        job(&mut log.data.source(), log.order).map_err(|error| log.places.locate(error))?;
    Ok(Fed { answer, values: keeps_values.then_some(log.data.values) })
}

/// What comes of [`feed`].
pub struct Fed<T> {
    pub answer: T,
    /// Those of every step, if they were to be kept.
    pub values: Option<Vec<f32>>,
}

pub fn read_model(path: &Path) -> Result<ModelFile> {
    let read = || {
        let mut bytes = Vec::new();
        utf8(File::open(path)?).take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ModelFile::parse(&bytes)
    };
    let file = read().with_context(|| path.display().to_string())?;
    file.remark().inspect(|remark| warn(remark.located(path.display())));
    Ok(file)
}

/// The same where the command line has a log next, and the two may have changed places.
pub fn read_model_before(path: &Path, log: &Path) -> Result<ModelFile> {
    read_model(path).map_err(|error| {
        let is_log = path.as_os_str() == "-" || has_extension(path, &["csv", "tsv"]);
        if has_extension(log, &["json"]) && (is_log || path.is_file() && read_model(log).is_ok()) {
            anyhow!("the model comes first, and then the log: {} {}", log.display(), path.display())
        } else {
            error
        }
    })
}
