//! The CSV reader. An input that begins with `%` is a recipe for a table and a way to save it, one
//! with `&` a recipe for a device's log and its damage, and any other is a file.
#![no_main]

mod any_file;
mod devices;
mod dialects;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match input {
        [b'%', recipe @ ..] => dialects::check(recipe),
        [b'&', recipe @ ..] => devices::check(recipe),
        _ => any_file::check(input),
    }
});
