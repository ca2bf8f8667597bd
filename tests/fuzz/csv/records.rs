//! Lines that name their values, and JSON documents, give each reading in its own row and column.

use arbitrary::{Result, Unstructured};
use std::io::Cursor;
use uhmm_logs::{Columns, Rows, Source};

const NAMES: [&str; 4] = ["amps", "shake", "CO2", "ch1"];
/// `#` stands for the row's number.
const PREFIXES: [&str; 8] = [
    "",
    "I (#) pump: ",
    "\x1B[0;32mI (#) pump: ",
    "[00:00:#.027,000] <inf> main: ",
    "[2026-03-01 10:00:#] stored: ",
    "2026-03-01 10:00:#,123 - pump - ",
    "[#][I][main.cpp:20] loop(): ",
    "home/pump ",
];
const MESSAGES: [&str; 4] =
    ["wifi connected", "I (312) pump: started", "*** Booting ***", "rssi=-60"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Syntax {
    /// What comes after a name, and after a value.
    Pairs(&'static str, &'static str),
    JsonLines,
    List,
    EdgeImpulse,
}

/// A log, and what the reader must make of it.
#[derive(Default)]
struct Written {
    lines: Vec<String>,
    rows: Vec<Vec<Option<f32>>>,
    skipped: usize,
    damaged: usize,
}

impl Syntax {
    fn row(self, names: &[String], values: &[Option<f32>], gap: &str) -> String {
        let cell = |(name, value): (&String, &Option<f32>)| {
            let value = value.map_or(gap.into(), |value| format!("{value:.2}"));
            match self {
                Self::Pairs(mark, _) => format!("{name}{mark}{value}"),
                Self::EdgeImpulse => value,
                _ => format!("\"{name}\": {value}"),
            }
        };
        let cells = Vec::from_iter(names.iter().zip(values).map(cell));
        match self {
            Self::Pairs(_, between) => cells.join(between),
            Self::EdgeImpulse => format!("[{}]", cells.join(", ")),
            _ => format!("{{{}}}", cells.join(", ")),
        }
    }

    fn file(self, names: &[String], lines: &[String], end: &str) -> String {
        let rows = lines.join(&format!(",{end}"));
        let sensors = Vec::from_iter(names.iter().map(|name| format!(r#"{{"name": "{name}"}}"#)));
        match self {
            Self::List => format!("[{end}{rows}{end}]"),
            Self::EdgeImpulse => format!(
                r#"{{"payload": {{"sensors": [{}], "values": [{end}{rows}]}}}}"#,
                sensors.join(",")
            ),
            _ => lines.join("\n") + "\n",
        }
    }
}

fn try_recipe(recipe: &mut Unstructured) -> Result<()> {
    let marks = Syntax::Pairs(
        recipe.choose(&["=", ":", ": ", " = "])?,
        recipe.choose(&[",", ", ", " ", "\t", "; ", " | "])?,
    );
    let syntax =
        *recipe.choose(&[marks, marks, Syntax::JsonLines, Syntax::List, Syntax::EdgeImpulse])?;
    let has_lines = matches!(syntax, Syntax::Pairs(..) | Syntax::JsonLines);
    let prefix = if has_lines { *recipe.choose(&PREFIXES)? } else { "" };
    let gap = if syntax == marks { *recipe.choose(&["None", "nan", "ERR"])? } else { "null" };
    let names = &NAMES.map(String::from)[..recipe.int_in_range(2..=4)?];
    let (live, end) = (recipe.arbitrary()?, *recipe.choose(&["", "\n", "\r\n  "])?);
    let wanted = if live || recipe.arbitrary()? { names } else { &[] };

    let mut log = Written::default();
    for row in 0..recipe.int_in_range(8..=40)? {
        let event = if row < 3 { 0 } else { recipe.int_in_range(0..=15)? };
        let mut values = Vec::new();
        for at in 0..names.len() {
            let value = f32::from(recipe.arbitrary::<i8>()?) / 4.0;
            values.push((event != 13 || at != 1).then_some(value));
        }
        let mut line = syntax.row(names, &values, gap);
        // More damage than this is refused.
        if has_lines && event == 14 && 5 * log.damaged + 4 <= row {
            line.truncate(line.find(NAMES[1]).expect("it has two names") - 1);
            values.fill(None);
            log.damaged += 1;
        } else if has_lines && event == 15 && 3 * log.skipped + 3 <= row {
            log.lines.push(recipe.choose(&MESSAGES)?.to_string());
            log.skipped += 1;
        }
        log.lines.push(prefix.replace('#', &(10 + row).to_string()) + &line);
        log.rows.push(values);
    }

    let file = syntax.file(names, &log.lines, end);
    let read = || {
        let source = Source { missing_words: vec!["ERR".into()], ..Source::default() };
        let table = source.read("log.txt", Box::new(Cursor::new(file.clone())), wanted, live)?;
        let columns = Columns { observed: names, ..Columns::default() };
        let (mut rows, mut found) = (Rows::new(table, columns, Vec::new())?, Vec::new());
        while rows.advance()? {
            let number = |value: &f32| Some(*value).filter(|value| !value.is_nan());
            found.push(Vec::from_iter(rows.values.iter().map(number)));
        }
        let account = &rows.table.account;
        anyhow::Ok((found, [account.stray_lines.count, account.damaged_rows.count]))
    };
    let found =
        read().unwrap_or_else(|error| panic!("{error:#}\n{wanted:?}, live: {live}\n{file}"));
    assert_eq!(found, (log.rows, [log.skipped, log.damaged]), "{wanted:?}, live: {live}\n{file}");
    Ok(())
}

pub fn check(recipe: &[u8]) {
    try_recipe(&mut Unstructured::new(recipe)).expect("a recipe that runs out goes on with zeros");
}
