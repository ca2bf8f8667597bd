//! The CSV reader. An input that begins with `%` is a recipe for a table and a way to save it, and any
//! other is a file.
#![no_main]

mod any_file;
mod dialects;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match input.strip_prefix(b"%") {
        Some(recipe) => dialects::check(recipe),
        None => any_file::check(input),
    }
});
