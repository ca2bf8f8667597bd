//! A device's log gives each of its readings in its own row and column, and an exact account of the
//! lines that were skipped and the rows that were damaged. Or it is refused, with a way out.

use arbitrary::{Result, Unstructured};
use std::io::Cursor;
use uhmm_logs::{Columns, Rows, Source};

const NAMES: [&str; 4] = ["amps", "shake", "CO2", "T"];
const UNITS: [&str; 6] = ["", "", "C", "%", "mm/s", "°C"];
const MESSAGES: [&str; 8] = [
    "wifi connected",
    "Starting up, please wait...",
    "ets Jun  8 2016 00:22:57",
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
    "load:0x3fff0030,len:1184",
    "I (312) wifi: connected",
    "# sensor 2 is back",
    "......",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Naming {
    Header,
    Comment,
    WithUnits,
    /// Each value has its name, as for the Serial Plotter.
    Pairs,
    /// By `--columns`.
    Given,
    Positions,
}

/// A field that is no reading.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Extra {
    None,
    /// The first column counts the rows, and has a name.
    Counter,
    /// So it does, and there is a last field that the header lacks.
    CounterAndLast,
    /// The header ends in a delimiter, above a last field.
    Unnamed,
}

#[derive(Debug)]
struct Device {
    delimiter: &'static str,
    end: &'static str,
    naming: Naming,
    extra: Extra,
    /// For each column, its unit and whether it is in hex.
    columns: Vec<(&'static str, bool)>,
    counter: &'static str,
    live: bool,
    padded: bool,
    /// What a serial monitor puts before each line.
    prefix: &'static str,
}

/// A log, and what the reader must make of it.
#[derive(Default)]
struct Written {
    text: String,
    /// `None` is a gap, or within a row a missing number.
    rows: Vec<Option<Vec<Option<f32>>>>,
    skipped: usize,
    damaged: usize,
}

impl Device {
    fn new(recipe: &mut Unstructured) -> Result<Self> {
        use Naming::*;
        let naming = *recipe.choose(&[Header, Comment, WithUnits, Pairs, Given, Positions])?;
        let delimiter = *recipe.choose(&[",", ", ", ";", "\t", " ", "   "])?;
        let end = *recipe.choose(&["\n", "\r\n", ";\n", "\n\r"])?;
        let has_extras = matches!(naming, Header | Comment)
            && !end.starts_with(delimiter)
            && !delimiter.starts_with(' ');
        let extras = [Extra::None, Extra::Counter, Extra::CounterAndLast, Extra::Unnamed];
        let mut columns = Vec::new();
        for _ in 0..recipe.int_in_range(2..=4)? {
            let is_hex = recipe.ratio(1, 5)?;
            columns.push((if is_hex { "" } else { *recipe.choose(&UNITS)? }, is_hex));
        }
        Ok(Self {
            delimiter,
            end,
            naming,
            extra: *recipe.choose(&extras[..if has_extras { 4 } else { 1 }])?,
            columns,
            counter: recipe.choose(&["second", "n"])?,
            live: recipe.arbitrary()?,
            padded: recipe.arbitrary()?,
            prefix: recipe.choose(&["", "", "10:42:07.315 -> "])?,
        })
    }

    fn line(&self, first: &str, mut cells: Vec<String>, last: Option<&str>) -> String {
        if matches!(self.extra, Extra::Counter | Extra::CounterAndLast) {
            cells.insert(0, first.into());
        }
        cells.extend(last.map(String::from));
        cells.join(self.delimiter)
    }

    fn top(&self, names: &[String], log: &mut Written) {
        let last = (self.extra == Extra::Unnamed).then_some("");
        let header = self.line(self.counter, names.to_vec(), last) + "\n";
        match self.naming {
            Naming::Header => log.text += &header,
            Naming::Comment => log.text += &format!("# {header}"),
            Naming::WithUnits => {
                let units = self.line("", vec!["[mV]".into(); names.len()], None);
                log.text += &format!("{header}{units}\n");
                log.skipped += 1;
            }
            _ => {}
        }
    }

    fn row(&self, recipe: &mut Unstructured, log: &mut Written) -> Result<()> {
        let (row, mut values, mut cells) = (log.rows.len(), Vec::new(), Vec::new());
        // The first rows of a live pipe are all that it is judged by.
        let event = if row < 3 { 0 } else { recipe.int_in_range(0..=24)? };
        // More damage than this is refused.
        let event = if (21..=23).contains(&event) && 5 * log.damaged + 4 > row { 0 } else { event };
        for (at, &(unit, is_hex)) in self.columns.iter().enumerate() {
            let whole = (usize::from(recipe.arbitrary::<u8>()?) + row * row * (7 + at)) % 251;
            let value = if is_hex { whole as f32 } else { whole as f32 / 4.0 - 20.0 };
            let text = match (event, is_hex) {
                (20, _) if at == 1 => recipe.choose(&["ovf", "inf", "-inf", "nan"])?.to_string(),
                (21, _) if at == 1 => recipe.choose(&["1.2.3", "7\0\x008", "?"])?.to_string(),
                (_, true) => format!("{whole:#04X}"),
                (_, false) => format!("{value:.2}{unit}"),
            };
            let has_name = self.naming == Naming::Pairs;
            cells.push(if has_name { format!("{}:{text}", NAMES[at]) } else { text });
            values.push((event != 20 || at != 1).then_some(value));
        }
        let last = matches!(self.extra, Extra::CounterAndLast | Extra::Unnamed).then_some("21.5");
        let whole = self.line(&(row + 1).to_string(), cells.clone(), last);
        let line = match event {
            // A row loses its end, or runs into the next.
            22 => self.line(&(row + 1).to_string(), cells[..1].to_vec(), None),
            23 => format!("{whole}{}{whole}", self.delimiter),
            _ => whole,
        };
        if event == 24 {
            log.text += &format!("{}\n", recipe.choose(&MESSAGES)?);
            log.skipped += 1;
        }
        log.text += &(line + if event == 22 { "\n" } else { self.end });
        log.damaged += usize::from((21..=23).contains(&event));
        log.rows.push((!(21..=23).contains(&event)).then_some(values));
        Ok(())
    }
}

fn try_recipe(recipe: &mut Unstructured) -> Result<()> {
    let (device, mut log) = (Device::new(recipe)?, Written::default());
    let name = |at: usize| match device.naming {
        Naming::Positions => format!("column{}", at + 1),
        _ => NAMES[at].into(),
    };
    let names: Vec<String> = (0..device.columns.len()).map(name).collect();
    device.top(&names, &mut log);
    for _ in 0..recipe.int_in_range(8..=40)? {
        device.row(recipe, &mut log)?;
    }
    let pad = if device.padded { "\0\0\0" } else { "" };
    let lines = log.text.split_inclusive(['\n', '\r']).flat_map(|line| [device.prefix, line]);
    let file = format!("{pad}{}{pad}", String::from_iter(lines));

    let columns = (device.naming == Naming::Given).then(|| names.join(","));
    // Training need not name its columns, and is never live.
    let wanted = if device.live || recipe.arbitrary()? { &names[..] } else { &[] };
    let read = || {
        let (source, input) = (Source { columns, ..Source::default() }, Cursor::new(file.clone()));
        let table = source.read("log.txt", Box::new(input), wanted, device.live)?;
        assert!(names.iter().all(|name| table.columns.contains(name)), "{device:?}\n{file}");
        let columns = Columns { observed: &names, ..Columns::default() };
        let (mut rows, mut found) = (Rows::new(table, columns, Vec::new())?, Vec::new());
        while rows.advance()? {
            let number = |value: &f32| Some(*value).filter(|value| !value.is_nan());
            found.push(rows.observation().map(|row| Vec::from_iter(row.iter().map(number))));
        }
        let account = &rows.table.account;
        anyhow::Ok((found, [account.stray_lines.count, account.damaged_rows.count]))
    };
    match read() {
        Ok(found) => {
            assert_eq!(found, (log.rows, [log.skipped, log.damaged]), "{device:?}\n{file}")
        }
        Err(error) => {
            let message = format!("{error:#}");
            let is_fair = device.extra == Extra::CounterAndLast && message.contains("--columns");
            assert!(is_fair, "{message}\n{device:?}\n{file}");
        }
    }
    Ok(())
}

pub fn check(recipe: &[u8]) {
    try_recipe(&mut Unstructured::new(recipe)).expect("a recipe that runs out goes on with zeros");
}
