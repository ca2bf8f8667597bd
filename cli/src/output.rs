//! Writing files and messages.

use crate::signals::uninterrupted;
use anyhow::{Result, ensure};
use same_file::Handle;
use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, Seek, Write};
use std::{fs, path::Path, path::PathBuf};
use uhmm_trainer::text::printable;

/// A line for standard error.
pub struct Message {
    pub text: String,
    pub is_warning: bool,
}

thread_local! {
    /// The messages so far, while they are being [collected](collect).
    static COLLECTED: RefCell<Option<Vec<Message>>> = const { RefCell::new(None) };
}

/// Writes a line of a report to standard error.
pub fn tell(message: impl Display) {
    write_line(message, false);
}

/// The same for something odd in the input.
pub fn warn(message: impl Display) {
    write_line(message, true);
}

/// Leaves out the control codes that a user's text may hold. If nobody is listening, there is nobody to tell.
fn write_line(message: impl Display, is_warning: bool) {
    let text = message.to_string().lines().map(printable).collect::<Vec<_>>().join("\n");
    COLLECTED.with_borrow_mut(|collected| match collected {
        Some(messages) => messages.push(Message { text, is_warning }),
        None => drop(writeln!(io::stderr(), "{text}")),
    });
}

/// Runs a job, and returns what it tells instead of writing that.
pub fn collect<T>(job: impl FnOnce() -> T) -> (T, Vec<Message>) {
    let outer = COLLECTED.replace(Some(Vec::new()));
    (job(), COLLECTED.replace(outer).unwrap_or_default())
}

/// Whether a file's name ends in one of these, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Refuses the name of a source file for an output that is `what` instead.
pub fn check_not_source(output: &Path, what: &str) -> Result<()> {
    ensure!(
        !has_extension(output, &["h", "hh", "hpp", "hxx", "c", "cc", "cpp", "cxx", "ino", "rs"]),
        "{} has the extension of source code, but this command writes {what}. For source, run `uhmm export MODEL.json -o NAME.h`",
        output.display()
    );
    Ok(())
}

/// As `check_output`, for `what` is neither source nor CSV, and must not take the place of either.
pub fn check_other_output(output: &Path, inputs: &[&Path], what: &str) -> Result<()> {
    check_output(output, inputs)?;
    ensure!(
        !has_extension(output, &["csv", "tsv"]),
        "{} has the extension of a log, but this command writes {what}: choose another name for the output",
        output.display()
    );
    check_not_source(output, what)
}

/// Whether standard input was redirected from this file.
fn is_standard_input(path: &Path) -> bool {
    // Opening a pipe could wait for ever.
    path.is_file()
        && matches!((Handle::stdin(), Handle::from_path(path)), (Ok(input), Ok(file)) if input == file)
}

/// Where a file is or would be, once links are followed.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
        Ok(folder.join(path.file_name().unwrap_or_default()))
    })
}

/// Refuses, before the work is done, an output that has no folder or would replace an input.
pub fn check_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    let (name, folder) = (output.display(), output.parent().unwrap_or(output));
    ensure!(!output.is_dir(), "cannot write {name}: it is a folder");
    ensure!(
        folder.as_os_str().is_empty() || folder.is_dir(),
        "cannot write {name}: there is no folder {}",
        folder.display()
    );
    if let Ok(output) = fs::canonicalize(output) {
        let is_output = |input: &&Path| match input.to_str() {
            Some("-") => is_standard_input(&output),
            _ => fs::canonicalize(input).is_ok_and(|input| input == output),
        };
        ensure!(
            !inputs.iter().any(is_output),
            "{name} is an input too: choose another name for the output"
        );
    }
    Ok(())
}

/// Replaces a file in one step, so that a failure leaves the old one.
pub fn replace_file(path: &Path, contents: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    replace_with(path, |file| Ok(file.write_all(contents.as_ref())?))
}

/// As `replace_file`, with whatever `fill` writes. Until that is done the new file has no name, so
/// nothing is left behind however the command ends.
fn replace_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fill(&mut fs::File::create(path)?);
        }
        // A link keeps pointing where it did.
        let path = resolved(path)?;
        let folder = path.parent().unwrap_or(&path);
        let mut nameless = tempfile::tempfile_in(folder)?;
        fill(&mut nameless)?;
        nameless.rewind()?;
        Ok(uninterrupted(|| {
            let create = |temporary: &Path| fs::File::create_new(temporary);
            let mut file = tempfile::Builder::new().make_in(folder, create)?;
            if let Some(old) = old {
                file.as_file().set_permissions(old.permissions())?;
            }
            io::copy(&mut nameless, file.as_file_mut())?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|error| error.error)
        })?)
    };
    // An error from reading has a context already, which names its file.
    write().map_err(|error| match error.chain().next().is_some_and(|top| top.is::<io::Error>()) {
        true => error.context(format!("cannot write {}", path.display())),
        false => error,
    })
}

/// The argument that says where CSV goes.
#[derive(clap::Args)]
pub struct Destination {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
}

impl Destination {
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    /// Refuses a plot that would take the place of this output, or of an input.
    pub fn check_plot(&self, plot: Option<&Path>, inputs: &[&Path]) -> Result<()> {
        let Some(plot) = plot else { return Ok(()) };
        check_other_output(plot, inputs, "a plot")?;
        let is_same = self.file().and_then(|file| resolved(file).ok()) == Some(resolved(plot)?);
        ensure!(!is_same, "-o and --plot both name {}", plot.display());
        Ok(())
    }

    /// Lets `fill` write to the file, which must not be one of the `inputs`, or else to `out`.
    pub fn write(
        &self,
        inputs: &[&Path],
        out: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let Some(path) = self.file() else { return fill(out) };
        check_output(path, inputs)?;
        check_not_source(path, "CSV")?;
        replace_with(path, fill)
    }
}

/// Rows of cells as aligned text: the first column to the left, and the others to the right.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(index, (cell, &width)): (usize, (&String, &usize))| match index {
            0 => format!("  {cell:<width$}"),
            _ => format!("  {cell:>width$}"),
        };
        row.iter().zip(&widths).enumerate().map(pad).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
