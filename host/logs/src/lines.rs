//! From bytes to lines of text.

use crate::stamp::Stamp;
use anyhow::{Result, ensure};
use std::io::{BufRead, BufReader, Read};
use std::{collections::VecDeque, mem::take, string::FromUtf8Error};

pub const MAX_LINE_BYTES: usize = 1 << 20;
/// A JSON document may be all on its first line.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
pub type Input = Box<dyn Read>;

/// A file's text as UTF-8, without any byte-order mark.
pub fn utf8(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(input)
}

/// Whether a line is a comment, or Excel's hint at the delimiter.
pub fn is_remark(line: &str) -> bool {
    ["# ", "sep="].iter().any(|start| line.trim_start_matches('"').starts_with(start))
}

/// Markdown's code fences count as blank.
fn is_blank(line: &str) -> bool {
    let bare = || line.trim_start_matches('\u{FEFF}').trim();
    let is_fence = |rest: &str| rest.chars().all(char::is_alphabetic);
    !line.starts_with(|c: char| c.is_ascii_alphanumeric())
        && bare().strip_prefix("```").map_or(bare().is_empty(), is_fence)
}

pub fn is_empty_row(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || ",;\"\u{FEFF}".contains(c))
}

/// A line that is not blank. Its text has U+FFFD for what is not UTF-8.
#[derive(Clone, Default)]
pub struct Line {
    pub text: String,
    /// From 1, and counting the `blanks` above it.
    pub number: u64,
    pub blanks: u64,
    /// Whether the input stops before the line's end.
    pub is_cut: bool,
}

/// Never asks its input for more than the next line, which a live pipe may not have yet.
#[derive(Default)]
pub struct Lines {
    input: Option<BufReader<Input>>,
    /// The lines that were looked ahead at, and about how many bytes those have taken.
    pub ahead: VecDeque<Line>,
    held: usize,
    count: u64,
    last: Option<u8>,
}

impl Lines {
    pub fn new(input: Input) -> Self {
        Self { input: Some(BufReader::new(Box::new(utf8(input)))), ..Self::default() }
    }

    /// Moves `line` on to the next. Returns whether there was one.
    pub fn next(&mut self, line: &mut Line) -> Result<bool> {
        Ok(self.ahead.pop_front().map(|next| *line = next).is_some() || self.read(line)?)
    }

    /// Reads until so many lines, or `bytes` of them, lie ahead. Returns whether the lines do.
    pub fn look_ahead(&mut self, lines: usize, bytes: usize) -> Result<bool> {
        let mut line = Line::default();
        while self.ahead.len() < lines && self.held < bytes && self.read(&mut line)? {
            self.held += size_of::<Line>() + line.text.len();
            self.ahead.push_back(line.clone());
        }
        Ok(self.ahead.len() >= lines)
    }

    /// NULs at a line's ends are padding. Within it a run is kept as one, for text was lost there.
    fn read(&mut self, line: &mut Line) -> Result<bool> {
        let Some(input) = &mut self.input else { return Ok(false) };
        let (mut bytes, above) = (take(&mut line.text).into_bytes(), self.count);
        bytes.clear();
        loop {
            let buffer = input.fill_buf()?;
            let end = memchr::memchr3(b'\n', b'\r', 0, buffer);
            let (len, stop) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
            bytes.extend_from_slice(&buffer[..len]);
            input.consume(len + usize::from(stop.is_some()));
            if bytes.len() > MAX_LINE_BYTES {
                let is_json = self.count == 0 && matches!(bytes[0], b'{' | b'[');
                ensure!(is_json, "line {} is longer than 1 MiB", self.count + 1);
                ensure!(
                    bytes.len() <= MAX_DOCUMENT_BYTES,
                    "a JSON document may have at most 64 MiB"
                );
            }
            match (std::mem::replace(&mut self.last, stop), len, stop) {
                (.., Some(0)) => bytes.extend(bytes.last().filter(|&&last| last != 0).map(|_| 0)),
                (Some(b'\r'), 0, Some(b'\n')) | (_, 1.., None) => {}
                _ => {
                    bytes.pop_if(|last| *last == 0);
                    let lossy = |bad: FromUtf8Error| String::from_utf8_lossy(bad.as_bytes()).into();
                    let mut text = String::from_utf8(take(&mut bytes)).unwrap_or_else(lossy);
                    // Arduino's Serial Monitor can put "10:42:07.315 -> " before every line.
                    if text.get(12..16) == Some(" -> ") && Stamp::of(&text[..12]).is_some() {
                        text.drain(..16);
                    }
                    let (blanks, is_cut) = (self.count - above, stop.is_none());
                    self.count += 1;
                    let is_blank = is_blank(&text);
                    if !is_blank || is_cut {
                        *line = Line { text, number: self.count, blanks, is_cut };
                        return Ok(!is_blank);
                    }
                }
            }
        }
    }
}
