//! The CSV reader. An input that begins with `%` is a recipe for a table and a way to save it, one
//! with `&` a recipe for a device's log and its damage, one with `$` for lines that name their values,
//! one with `@` for a log with a clock, and any other is a file.
#![cfg_attr(feature = "libfuzzer", no_main)]

#[macro_use]
#[path = "../replay.rs"]
mod replay;

mod any_file;
mod devices;
mod dialects;
mod records;
mod timelines;

fn run(input: &[u8]) {
    match input {
        [b'%', recipe @ ..] => dialects::check(recipe),
        [b'&', recipe @ ..] => devices::check(recipe),
        [b'$', recipe @ ..] => records::check(recipe),
        [b'@', recipe @ ..] => timelines::check(recipe),
        _ => any_file::check(input),
    }
}

target!(run, recipes: ["%", "&", "$", "@"]);
