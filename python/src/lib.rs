//! `uhmm._native`: arrays in and out of the trainer and of the command's jobs. `uhmm/_native.pyi` has its types.

mod arrays;
mod calls;
mod frame;
mod model;
mod sheet;
mod textbook;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::frame::Frame;
    #[pymodule_export]
    use super::model::{Model, train};
    #[pymodule_export]
    use super::textbook::{Textbook, blank};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The `uhmm` command. Returns its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| uhmm_cli::main(arguments))
    }
}
