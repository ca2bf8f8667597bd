//! A table reads the same however it is saved, or is refused with a way to settle the doubt.

use arbitrary::{Result, Unstructured};
use std::io::Cursor;
use uhmm_logs::{Columns, Mark, Rows, Source, Table};

const NAMES: [&str; 8] = ["x", "CO2", "mode", "Light, lux", "a;b", "°C", "+5V", "door state"];
const LABELS: [&str; 8] = ["hum", "roar", "c, d", "c;d", "é", "7", "null", "5\" pipe"];
const GAPS: [&str; 4] = ["", "NA", "NaN", "#N/A"];
const TITLES: [&str; 7] = [
    "",
    "Room 4\n",
    "Room 4\n\n",
    "Room 4, second floor\n\n",
    "# Exported: 2024-01-05\n# Source: bench\n",
    "sep=;\n",
    "```csv\n",
];

#[derive(Clone, Debug, PartialEq)]
enum Cell {
    Gap,
    /// With a decimal point, and without groups.
    Number(String),
    Label(&'static str),
}

#[derive(Debug)]
struct Dialect {
    delimiter: &'static str,
    newline: &'static str,
    title: &'static str,
    gap: &'static str,
    mark: Mark,
    /// Whether the user gives the mark, which lets the other one group thousands.
    grouped: bool,
    quotes: bool,
    spaces: bool,
    row_names: bool,
    /// Empty cells after each row.
    padding: usize,
    /// A bit for each row that has an empty line or an empty row above it.
    blanks: u16,
    /// The row above which the header comes again.
    joined: usize,
    /// 0 for UTF-8, 1 with a byte-order mark, and 2 for UTF-16.
    encoding: u8,
}

impl Dialect {
    fn new(recipe: &mut Unstructured) -> Result<Self> {
        Ok(Self {
            delimiter: recipe.choose(&[",", ";", "\t"])?,
            newline: recipe.choose(&["\n", "\r\n", "\r", "\r\r\n"])?,
            title: recipe.choose(&TITLES)?,
            gap: recipe.choose(&GAPS)?,
            mark: *recipe.choose(&[Mark::Point, Mark::Comma])?,
            grouped: recipe.arbitrary()?,
            quotes: recipe.arbitrary()?,
            spaces: recipe.arbitrary()?,
            row_names: recipe.ratio(1, 4)?,
            padding: recipe.int_in_range(0..=2)?,
            blanks: recipe.arbitrary()?,
            joined: recipe.int_in_range(1..=30)?,
            encoding: recipe.int_in_range(0..=2)?,
        })
    }

    fn spell(&self, cell: &Cell) -> String {
        let (point, group) = if self.mark == Mark::Point { (".", ',') } else { (",", '.') };
        match cell {
            Cell::Gap => self.gap.into(),
            Cell::Label(label) => label.to_string(),
            Cell::Number(number) => {
                let (mut text, whole) = (number.replace('.', point), number.split('.').next());
                let whole = whole.unwrap_or_default();
                if self.grouped && whole.trim_start_matches('-').len() > 3 {
                    text.insert(whole.len() - 3, group);
                }
                text
            }
        }
    }

    fn line(&self, cells: impl Iterator<Item = String>, lone: bool) -> String {
        let field = |text: String| {
            let needs_quotes = text.contains(self.delimiter)
                || text.contains('"')
                || (lone && (text.is_empty() || text.contains(';')));
            let space = if self.spaces && !needs_quotes { " " } else { "" };
            match self.quotes || needs_quotes {
                true => format!("{space}\"{}\"{space}", text.replace('"', "\"\"")),
                false => format!("{space}{text}{space}"),
            }
        };
        let padding = if lone { 0 } else { self.padding };
        cells.map(field).collect::<Vec<_>>().join(self.delimiter) + &self.delimiter.repeat(padding)
    }

    fn save(&self, names: &[&str], rows: &[Vec<Cell>]) -> Vec<u8> {
        let lone = names.len() == 1;
        let header = self.line(names.iter().map(|name| name.to_string()), lone) + "\n";
        let mut text = format!("{}{header}", self.title);
        for (index, row) in rows.iter().enumerate() {
            if self.blanks >> index & 1 == 1 {
                text += &self.delimiter.repeat(if index % 2 == 0 { 0 } else { names.len() - 1 });
                text += "\n";
            }
            if index == self.joined && !lone {
                text += &header;
            }
            if self.row_names && self.padding == 0 {
                text += &format!("\"{}\"{}", index + 1, self.delimiter);
            }
            text += &(self.line(row.iter().map(|cell| self.spell(cell)), lone) + "\n");
        }
        if self.title.starts_with('`') {
            text += "```\n";
        }
        let text = text.replace('\n', self.newline);
        match self.encoding {
            0 => text.into(),
            1 => format!("\u{FEFF}{text}").into(),
            _ => format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }
}

fn cell(recipe: &mut Unstructured, is_label: bool) -> Result<Cell> {
    Ok(match (recipe.int_in_range(0..=5)?, is_label) {
        (5, _) => Cell::Gap,
        (_, true) => Cell::Label(recipe.choose(&LABELS)?),
        (decimals, false) => {
            let value = f64::from(recipe.arbitrary::<i16>()?) / 10_f64.powi(decimals);
            Cell::Number(format!("{value:.*}", decimals as usize))
        }
    })
}

/// The reader's account of a table: its names, and then each row's label and numbers. Missing numbers
/// are left out.
fn read(table: Table, labels: usize) -> anyhow::Result<Vec<Vec<String>>> {
    let names: Vec<_> = table.columns.iter().filter(|name| !name.is_empty()).cloned().collect();
    let (label, observed) = (names[..labels].first().map(|name| &**name), &names[labels..]);
    let columns = Columns { label, observed, ..Default::default() };
    let mut rows = Rows::new(table, columns, Vec::new())?;
    let mut found = vec![names.clone()];
    while rows.advance()? {
        anyhow::ensure!(!rows.table.is_damaged, "{}", rows.table.account.damaged_rows.first_few[0]);
        let label = rows.label.map(|label| &rows.labels.names[label]);
        let numbers = rows.values.iter().filter(|value| !value.is_nan());
        let label = (labels > 0).then(|| format!("{label:?}"));
        found.push(label.into_iter().chain(numbers.map(|x| format!("{:?}", Some(x)))).collect());
    }
    Ok(found)
}

fn try_recipe(recipe: &mut Unstructured) -> Result<()> {
    let dialect = Dialect::new(recipe)?;
    let (first, width) = (recipe.choose_index(NAMES.len())?, recipe.int_in_range(1..=4)?);
    let names: Vec<&str> = NAMES.into_iter().cycle().skip(first).take(width).collect();
    let [has_labels, live, named]: [bool; 3] = recipe.arbitrary()?;
    let mut rows = Vec::new();
    for _ in 0..recipe.int_in_range(1..=12)? {
        let row = (0..width).map(|column| cell(recipe, has_labels && column == 0));
        rows.push(row.collect::<Result<Vec<_>>>()?);
    }
    // A row of empty cells is no row.
    let is_empty = |row: &Vec<Cell>| row.iter().all(|cell| dialect.spell(cell).is_empty());
    if width > 1 && rows.iter().any(is_empty) {
        return Ok(());
    }

    let account = |cell: &Cell| match cell {
        Cell::Gap => "None".to_owned(),
        Cell::Number(number) => format!("{:?}", number.parse::<f32>().ok()),
        Cell::Label(label) => format!("{:?}", Some(label)),
    };
    let mut expected = vec![names.iter().map(|name| name.to_string()).collect::<Vec<_>>()];
    for row in &rows {
        let (label, numbers) = row.split_at(has_labels.into());
        let numbers = numbers.iter().filter(|&cell| *cell != Cell::Gap);
        expected.push(label.iter().chain(numbers).map(account).collect());
    }

    // The command is told the name of a column of labels, unless it is the only one.
    // There, a first label that never comes again can have the very shape of a header, and a name
    // with a comma that of two.
    let mut cells = rows.iter().map(|row| &row[0]).filter(|&cell| *cell != Cell::Gap);
    let recurs = cells.next().map(|first| cells.any(|cell| cell == first));
    let named = named || (width == 1 && recurs.is_none_or(|recurs| has_labels && !recurs));
    let named = named || names == ["Light, lux"];
    let wanted = if named { &names[..] } else { &names[..usize::from(has_labels && width > 1)] };
    let (file, mark) = (dialect.save(&names, &rows), dialect.grouped.then_some(dialect.mark));
    let story = || format!("{wanted:?}, {dialect:?}\n{}", String::from_utf8_lossy(&file));
    let wanted: Vec<String> = wanted.iter().map(|name| name.to_string()).collect();
    // Only decoding is live, and it names its columns.
    let (source, live) = (Source { decimal: mark, ..Source::default() }, live && named);
    let table = source.read("log.csv", Box::new(Cursor::new(file.clone())), &wanted, live);
    match table.and_then(|table| read(table, has_labels.into())) {
        Ok(found) => assert_eq!(found, expected, "{}", story()),
        Err(error) => {
            let message = format!("{error:#}");
            let doubts = [
                (!dialect.grouped, "--decimal"),
                (wanted.is_empty(), "--observe"),
                (dialect.row_names || dialect.quotes, "row names"),
            ];
            let is_fair = doubts.iter().any(|&(open, advice)| open && message.contains(advice));
            assert!(is_fair, "{message}\n{}", story());
        }
    }
    Ok(())
}

pub fn check(recipe: &[u8]) {
    try_recipe(&mut Unstructured::new(recipe)).expect("a recipe that runs out goes on with zeros");
}
