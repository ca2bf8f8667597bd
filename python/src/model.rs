//! A model file, and the command's jobs on it.

use crate::calls::{interruptible, parse, raise, with_messages};
use crate::frame::recordings;
use crate::sheet::{Columns, Finished};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::path::PathBuf;
use uhmm_cli::job::{Job, Outcome};
use uhmm_cli::{collect, decode, export, score, show, spot, watch};
use uhmm_trainer::ModelFile;

#[pyclass(frozen, module = "uhmm._native")]
pub struct Model(pub ModelFile);

/// What a job gives, as `uhmm._native.Answer` has it.
#[derive(IntoPyObject)]
struct Answer<'py> {
    columns: Vec<Finished<'py>>,
    /// In JSON.
    figures: Option<String>,
    svg: Option<String>,
    warnings: Vec<String>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        ModelFile::parse(json.as_bytes()).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<(Self, Vec<String>)> {
        with_messages(py, py.detach(|| collect(|| uhmm_cli::read_model(&path).map(Self))))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| uhmm_cli::train::save(&self.0, &path)).map_err(raise)
    }

    fn to_json(&self) -> PyResult<String> {
        self.0.to_json().map_err(raise)
    }

    fn show(&self) -> PyResult<String> {
        let mut text = Vec::new();
        show::show(&self.0, &mut text).map_err(raise)?;
        Ok(String::from_utf8_lossy(&text).into())
    }

    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.reads().columns().to_vec()
    }

    #[getter]
    fn states(&self) -> Vec<String> {
        self.0.models[0].label_names()
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes.clone()
    }

    /// The job that it was trained for.
    #[getter]
    fn job(&self) -> &'static str {
        match &self.0 {
            file if file.spotter.is_some() => "spot",
            file if file.is_bank() => "score",
            file if file.models[0].monitor.is_some() => "watch",
            _ => "decode",
        }
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        job: &str,
        flags: Vec<String>,
        logs: Vec<Bound<PyAny>>,
        plots: bool,
    ) -> PyResult<Answer<'py>> {
        let job: Box<dyn Job + Sync> = match job {
            "decode" => Box::new(parse::<decode::Choices>(flags)?),
            "score" => Box::new(parse::<score::Choices>(flags)?),
            _ if logs.len() > 1 => {
                return Err(PyValueError::new_err(format!("{job} takes one log")));
            }
            "spot" => Box::new(parse::<spot::Choices>(flags)?),
            _ => Box::new(parse::<watch::Choices>(flags)?),
        };
        let (logs, mut columns) = (recordings(&logs)?, Columns::default());
        let (outcome, mut messages) =
            py.detach(|| collect(|| job.answer(&self.0, &logs, plots, &mut columns)));
        // The others put the figures into words.
        messages.retain(|message| message.is_warning);
        let (Outcome { figures, svg }, warnings) = with_messages(py, (outcome, messages))?;
        let figures = figures.map(|own| own.to_string());
        Ok(Answer { columns: columns.finish(py), figures, svg, warnings })
    }

    fn export(
        &self,
        py: Python,
        path: PathBuf,
        flags: Vec<String>,
        replaces: Option<&Self>,
    ) -> PyResult<Vec<String>> {
        let (choices, old) = (parse::<export::Choices>(flags)?, replaces.map(|own| &own.0));
        let written = py.detach(|| collect(|| choices.write(&self.0, old, &path)));
        with_messages(py, written).map(|((), messages)| messages)
    }
}

#[pyfunction]
pub fn train(
    py: Python,
    flags: Vec<String>,
    logs: Vec<Bound<PyAny>>,
    start: Option<&Model>,
) -> PyResult<(Model, Vec<String>)> {
    let choices = parse::<uhmm_cli::train::Choices>(flags)?;
    let (logs, start) = (recordings(&logs)?, start.map(|own| own.0.clone()));
    let trained = interruptible(py, move |progress| {
        collect(|| {
            let learnt = choices.train(start, &logs, progress)?;
            learnt.tell("Trained");
            Ok(Model(learnt.trained.model))
        })
    })?;
    with_messages(py, trained)
}
