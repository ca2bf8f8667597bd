//! A model as a header for C99 and C++11. Users' text appears only in identifiers and strings.

use super::form::hash;
use super::image::Scorer;
use super::known_answer::KnownAnswer;
use super::{Constant, EXPORT_AGAIN, Export, Names, constants, hexadecimal, identifier, wrapped};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::fmt::{self, Write};
use uhmm::LAYOUT;
use uhmm::raw::Section;

/// The header so far. Each table is defined when something first points to it.
pub struct Header<'a> {
    pub export: &'a Export<'a>,
    pub text: String,
    /// What begins each name, in small letters and in capitals.
    pub name: String,
    pub upper: String,
    /// Its tables and its declarations.
    known: HashSet<String>,
    /// The size on a 32-bit core of the tables and structs that it has defined.
    pub bytes: usize,
    /// Each array of 32-bit numbers that it has defined.
    pub arrays: Vec<Array>,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub words: Vec<u32>,
}

/// A string literal. Octal escapes cannot run on into the next character, and `??` would be a trigraph.
fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl<'a> Header<'a> {
    pub fn new(export: &'a Export<'a>, upper: &str) -> Self {
        let (name, upper) = (upper.to_ascii_lowercase(), upper.to_owned());
        Self {
            export,
            text: String::new(),
            name,
            upper,
            known: HashSet::new(),
            bytes: 0,
            arrays: Vec::new(),
        }
    }

    /// Adds a line, unless it has that already. Returns whether it did.
    pub fn once(&mut self, line: String) -> bool {
        let is_new = !self.known.contains(&line);
        if is_new {
            self.text += &line;
            self.text += "\n";
            self.known.insert(line);
        }
        is_new
    }

    /// Defines a private array, and returns its name. That has a hash of the items, so source files
    /// share an array only if it is the same in both.
    pub fn table(
        &mut self,
        kind: &str,
        role: &str,
        items: impl IntoIterator<Item = String>,
    ) -> String {
        let mut count = 0;
        let body = wrapped(items.into_iter().inspect(|_| count += 1));
        let hash = hash(kind.bytes().chain(body.bytes()));
        let name = format!("{}_{role}_{hash:016x}_", self.name);
        if self.once(format!("UHMM_TABLE_({kind}, {name})[] = {{{body}}};")) {
            // Only a self-test has items of another size, and that is not counted.
            self.bytes += 4 * count;
        }
        name
    }

    pub fn integers<T: ToString>(&mut self, kind: &str, role: &str, items: &[T]) -> String {
        self.table(kind, role, items.iter().map(T::to_string))
    }

    /// Each is finite, and has the shortest digits that give back its bits.
    pub fn floats(&mut self, role: &str, items: &[f32]) -> String {
        let name = self.table("float", role, items.iter().map(|item| format!("{item:?}f")));
        self.note(name, items.iter().map(|own| own.to_bits()).collect())
    }

    fn note(&mut self, name: String, words: Vec<u32>) -> String {
        if self.arrays.iter().all(|own| own.name != name) {
            self.arrays.push(Array { name: name.clone(), words });
        }
        name
    }

    pub fn words(&mut self, role: &str, words: &[u32]) -> String {
        let name = self.table("uint32_t", role, hexadecimal(words));
        self.note(name, words.to_vec())
    }

    /// The array of one of the image's sections. The shapes stand in for one that is empty, since C
    /// has no empty arrays and the library takes no null.
    pub fn section(&mut self, section: Section) -> String {
        match self.export.image.section(section) {
            [] => self.section(Section::Shapes),
            words => self.words(&format!("{section:?}").to_lowercase(), words),
        }
    }

    /// Declares the function that scores a part, and returns its name.
    pub fn scorer(&mut self, Scorer { kind, width, is_single }: &Scorer) -> String {
        let single = if *is_single { "single_" } else { "" };
        let symbol = format!("uhmm_score_{single}{}_{width}_v{LAYOUT}_", kind.name);
        self.once(format!("void {symbol}(void);"));
        symbol
    }

    /// Defines the sizes, and the constants for users' names.
    fn constants(&mut self) -> fmt::Result {
        let Self { export, text, name, upper, .. } = self;
        for Constant { name: size, value } in export.sizes() {
            writeln!(text, "#define {upper}_{size} {value}")?;
        }
        writeln!(
            text,
            "
#if {} > UHMM_MAX_STATES || {} > UHMM_MAX_FEATURES || {} > UHMM_MAX_LAG
#error \"This model has more states, features or lag than a 16-bit size_t allows.\"
#endif",
            export.image.most_states(),
            export.file.emission().columns().len(),
            export.lag
        )?;
        let enumeration = |kind: &str, constants: Vec<Constant<usize>>| {
            let prefix = format!("{upper}_{}", kind.to_uppercase());
            let line = |Constant { name, value }| format!("    {prefix}_{name} = {value}");
            format!("enum {{\n{}\n}};", Vec::from_iter(constants.into_iter().map(line)).join(",\n"))
        };
        for Names { kind, names } in export.names() {
            writeln!(text, "\n{}", enumeration(kind, constants(&names, 0..)))?;
            let names = wrapped(names.iter().map(|name| literal(name)));
            writeln!(text, "static const char *const {name}_{kind}_names[] = {{{names}}};")?;
        }
        let (levels, resolutions) = (export.levels(), export.resolutions());
        if !levels.is_empty() {
            writeln!(text, "\n/* The numbers that stand for symbols in a reading. */")?;
            writeln!(text, "{}", enumeration("symbol", levels))?;
        }
        if !resolutions.is_empty() {
            writeln!(text, "\n/* What 1 stands for in each feature of a reading. */")?;
        }
        for Constant { name: feature, value } in resolutions {
            writeln!(text, "#define {upper}_RESOLUTION_{feature} {value:?}")?;
        }
        Ok(())
    }
}

pub fn source(export: &Export, stem: &str, known_answer: Option<KnownAnswer>) -> Result<String> {
    ensure!(
        !stem.eq_ignore_ascii_case("uhmm"),
        "uhmm.h is the library's own header: choose another name for the output"
    );
    let mut upper = identifier(stem).trim_end_matches('_').to_owned();
    if !upper.starts_with(|c: char| c.is_ascii_alphabetic()) || upper.starts_with("UHMM") {
        upper = format!("HMM_{upper}").trim_end_matches('_').to_owned();
    }
    let mut header = Header::new(export, &upper);
    let strings = if known_answer.is_some() { "#include <string.h>\n" } else { "" };
    write!(
        header.text,
        "/*
 * Written by `uhmm export`: do not edit. The model is constant, and needs no init call and no RAM.
 * With GCC or Clang, source files share one copy of its tables.
 * Names that end in an underscore are private.
 */
#ifndef {upper}_UHMM_H_
#define {upper}_UHMM_H_

{strings}#include <uhmm.h>

#if UHMM_LAYOUT != {LAYOUT}
#error \"{EXPORT_AGAIN}\"
#endif

"
    )?;
    header.constants()?;
    header.text += "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
    header.views();
    header.model_in_use()?;
    header.streams()?;
    header.learner()?;
    known_answer.map_or(Ok(()), |known| header.self_tests(&known))?;
    Ok(header.text + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n")
}
