//! What the thin calls of a model that is not plain have around a step: its front end, and its labels.

use super::c::Header;
use uhmm::raw::Section;
use uhmm::raw::front_end::{Due, UnrolledShape};

/// Pieces of C for one stream. Each is empty where a model has no need of it.
#[derive(Default)]
pub struct Around {
    /// The last member of its struct.
    pub member: String,
    /// A push's first lines, which end with `due` set.
    prologue: String,
    /// The body of the call that says what was ignored.
    pub ignored: Option<String>,
}

impl Header<'_> {
    /// For a push to `stream`. No `other` argument may be null either.
    pub fn front_end(&mut self, stream: &str, others: &[&str]) -> Option<Around> {
        let nulls = String::from_iter(others.iter().map(|own| format!(" || !{own}")));
        let checks = format!(
            "\n    if (!{stream} || !reading{nulls}) return UHMM_ERROR_POINTER;\n    {}",
            self.claim(stream)
        );
        self.front_end_after(&checks, stream)
    }

    /// The same with other `checks`: the lines that come before the front end takes the reading.
    pub fn front_end_after(&mut self, checks: &str, stream: &str) -> Option<Around> {
        let (outline, score) = (self.export.image.front_end?, self.export.score());
        let (section, number) = (self.place(Section::FrontEnd), score.c);
        let UnrolledShape { columns, signals } = self.export.image.front_end_shape;
        let parameters = format!("const uint32_t *, uint32_t *, const {number} *, {number} *");
        let push = self.declare(
            "uint8_t",
            &format!("front_end_{}_{columns}_{signals}", score.rust),
            &parameters,
        );
        let ignored = self.declare("size_t", "front_end_ignored", "const uint32_t *");
        Some(Around {
            member: format!("\n    uint32_t front_end_[{}];", outline.words),
            prologue: format!(
                "
    {number} features[{}];{checks}
    const uint8_t due = {push}({section}, {stream}->front_end_, reading, features);",
                outline.features
            ),
            ignored: Some(format!("{ignored}({stream}->front_end_)")),
        })
    }

    /// The steps of the chain in a filter's `steps` gaps.
    pub fn skipped_steps(&mut self) -> String {
        if self.export.image.front_end.is_none() {
            return "steps".into();
        }
        let (section, name) =
            (self.place(Section::FrontEnd), format!("front_end_skip_{}", self.export.score().rust));
        let skip = self.declare("uint32_t", &name, "const uint32_t *, uint32_t *, uint32_t");
        format!("{skip}({section}, filter->front_end_, steps)")
    }

    /// The statement that gives a filter the belief in its labels.
    pub fn sum_belief(&mut self) -> String {
        let (section, score) = (self.place(Section::Labels), self.export.score());
        let parameters = format!("const uint32_t *, const void *, {} *", score.c);
        let sum = self.declare("void", &format!("belief_{}", score.rust), &parameters);
        format!("{sum}({section}, filter->private_, filter->belief);")
    }

    /// The statement that turns so many states into their labels.
    pub fn label(&mut self, states: &str, count: &str) -> String {
        let section = self.place(Section::Labels);
        let label = self.declare("void", "label", "const uint32_t *, uint8_t *, size_t");
        format!("{label}({section}, {states}, {count});")
    }

    /// The statement that makes an event count readings.
    pub fn count_readings(&mut self) -> String {
        let count = self.declare("void", "count_readings", "uhmm_event *, uint32_t");
        format!("{count}(event, {}_STRIDE);", self.upper)
    }
}

/// The end of a function's body: a call, and the statements that follow if it succeeds.
pub fn returning(call: &str, then: impl IntoIterator<Item = String>) -> String {
    match String::from_iter(then.into_iter().map(|own| format!("\n    {own}"))) {
        none if none.is_empty() => format!("\n    return {call};"),
        then => format!(
            "\n    const uhmm_status status = {call};\n    if (status != UHMM_OK) return status;{then}\n    return UHMM_OK;"
        ),
    }
}

impl Around {
    /// A push's lines before its step. `idle` has the statements for a reading that leads to none.
    pub fn before_step(&self, idle: &[&str]) -> String {
        if self.prologue.is_empty() {
            return String::new();
        }
        let idle = String::from_iter(idle.iter().map(|own| format!("\n        {own}")));
        format!(
            "{}\n    if (due != {}) {{ /* The block goes on. */{idle}\n        return UHMM_OK;\n    }}",
            self.prologue,
            Due::Step as u8
        )
    }
}
