//! What an exported header has for a model's life in the field: whose a stream is, updates, and the learner.
//!
//! In an updatable header, a call reads the pointer to the image in use once, and finds all its tables from that.

use super::c::Header;
use super::image::VARYING;
use std::fmt::{self, Write};
use uhmm::raw::{self, Section};

/// The last member of each stream.
pub const OWNER: &str = "\n    uint32_t model_;";

impl Header<'_> {
    /// The words of `image` that come before the sections from this number on.
    pub fn offset(&self, sections: usize) -> String {
        let (mut known, mut others) = (raw::Header::WORDS, String::new());
        for section in Section::ALL.into_iter().take(sections) {
            let len = self.export.image.section(section).len();
            // No update can add a front end to a model that has none.
            let is_absent = section == Section::FrontEnd && len == 0;
            if VARYING.contains(&section) && !is_absent {
                others += &format!(" + image[{}]", raw::Header::length_word(section));
            } else {
                known += len;
            }
        }
        format!("{known}{others}")
    }

    /// Where a stream's call finds a section.
    pub fn place(&mut self, section: Section) -> String {
        match self.export.is_updatable {
            true => format!("image + {}", self.offset(section as usize)),
            false => self.section(section),
        }
    }

    /// The checksum of the image in use, which tells its streams from those of any other.
    pub fn owner(&self) -> String {
        match self.export.is_updatable {
            true => format!("{}_model_(image)", self.name),
            false => format!("{}_MODEL_", self.upper),
        }
    }

    /// The first line of a call that reads the model.
    pub fn opening(&self) -> String {
        match self.export.is_updatable {
            true => format!("\n    const uint32_t *const image = {}_image_();", self.name),
            false => String::new(),
        }
    }

    /// The first lines of a call that changes a `stream`. One that another model left starts afresh.
    pub fn adopting(&mut self, stream: &str) -> String {
        let disown = self.declare("void", "disown", "void *, size_t");
        let (opening, model) = (self.opening(), self.owner());
        format!(
            "{opening}\n    if ({stream} && {stream}->model_ != {model}) {disown}({stream}, sizeof *{stream});"
        )
    }

    /// The statement that makes it this model's, once it has changed.
    pub fn claim(&self, stream: &str) -> String {
        format!("{stream}->model_ = {};", self.owner())
    }

    /// The first lines of a call that only reads one, and gives 0 for a fresh one.
    pub fn owning(&self, stream: &str) -> String {
        format!(
            "{}\n    if (!{stream} || {stream}->model_ != {}) return 0;",
            self.opening(),
            self.owner()
        )
    }

    /// The value of a macro for one of the model's settings. `built_in` is a literal.
    pub fn setting(&mut self, setting: &str, built_in: String) -> String {
        if !self.export.is_updatable {
            return built_in;
        }
        let (score, rules) = (self.export.score(), self.place(Section::Rules));
        let get = self.declare(score.c, &format!("{setting}_{}", score.rust), "const uint32_t *");
        let (name, opening) = (format!("{}_{setting}_", self.name), self.opening());
        self.once(format!(
            "static inline {} {name}(void)\n{{{opening}\n    return {get}({rules});\n}}",
            score.c
        ));
        format!("{name}()")
    }

    pub fn built_in(&mut self) -> String {
        self.words("built_in", &self.export.compiled.words)
    }

    /// Defines what the other calls need to find the model.
    pub fn model_in_use(&mut self) -> fmt::Result {
        let export = self.export;
        let checksum = export.compiled.words[export.compiled.words.len() - 1];
        writeln!(self.text, "#define {}_MODEL_ {checksum:#010x}u", self.upper)?;
        if !export.is_updatable {
            return Ok(());
        }
        let (built_in, end) = (self.built_in(), self.offset(Section::ALL.len()));
        let check = format!("check_{}", export.observation.name);
        let check = self.declare("uhmm_status", &check, "const void *, size_t, const uint32_t *");
        let more = export.image.front_end.map_or(String::new(), |_| {
            let check = format!("check_front_end_{}", export.score().rust);
            let check = self.declare("uhmm_status", &check, "const void *, const uint32_t *");
            format!("\n    if (status == UHMM_OK) status = {check}(image, {built_in});")
        });
        let (Self { name, upper, text, .. }, words) = (self, export.image_words());
        let in_use = format!("{name}_in_use_{checksum:08x}_");
        write!(
            text,
            "
#ifndef __GNUC__
#error \"An updatable model needs GCC or Clang, so that source files share the image in use.\"
#endif
extern const uint32_t *volatile {in_use};
__attribute__((weak)) const uint32_t *volatile {in_use} = NULL;

static inline const uint32_t *{name}_image_(void)
{{
    const uint32_t *const image = {in_use};
    return image ? image : {built_in};
}}

static inline uint32_t {name}_model_(const uint32_t *image)
{{
    return image[{end}];
}}

/* The words of a buffer for an image. */
#define {upper}_IMAGE_WORDS {words}

/* Says whether {name}_use would take an image, and if not why. It finds damage, and is no signature. */
static inline uhmm_status {name}_check(const void *image, size_t size)
{{
    uhmm_status status = {check}(image, size, {built_in});{more}
    return status;
}}

/* Later calls use this image, where it lies, and their streams start afresh. It is aligned to 4, and must not change
   while it is in use. Null goes back to the built-in model. If it is refused, the old model stays. */
static inline uhmm_status {name}_use(const void *image, size_t size)
{{
    const uhmm_status status = image ? {name}_check(image, size) : UHMM_OK;
    if (status == UHMM_OK) {in_use} = (const uint32_t *)image;
    return status;
}}
"
        )
    }

    pub fn learner(&mut self) -> fmt::Result {
        let record = self.export.image.section(Section::Learner);
        let Some(learner) =
            raw::Learner::read(&mut Some(record)).filter(|_| self.export.is_updatable)
        else {
            return Ok(());
        };
        let (words, section) = (learner.words(), self.place(Section::Learner));
        let learn =
            self.declare("void", "learn", "const uint32_t *, uint32_t *, const float *, uint8_t");
        let commit = self.declare(
            "uhmm_status",
            "commit",
            "const uint32_t *, const uint32_t *, uint32_t *, size_t",
        );
        let around = self.front_end_after("", "learner").unwrap_or_default();
        let (before, adopting) = (around.before_step(&[]), self.adopting("learner"));
        let (mut member, mut restart) = (around.member, String::new());
        let features = if member.is_empty() { "reading" } else { "features" };
        if self.export.file.models[0].stride() > 1 {
            member += "\n    uint32_t state_;";
            restart += "
    if (learner->state_ != state) { /* A block has one label. */
        for (size_t k = 0; k < sizeof learner->front_end_ / 4; k++) learner->front_end_[k] = 0;
        learner->state_ = state;
    }";
        }
        let (opening, model, claim) = (self.opening(), self.owner(), self.claim("learner"));
        let Self { name, upper, text, .. } = self;
        write!(
            text,
            "
/* Fits the model in use to its owner, from readings with labels. It may wait in flash through a reboot. */
struct {name}_learner {{
    uint32_t private_[{words}];{member}{OWNER}
}};

/* `state` is the reading's label, or UHMM_MISSING if it has none. */
static inline uhmm_status {name}_learner_push(struct {name}_learner *learner, const float reading[{upper}_FEATURES],
    uint8_t state)
{{
    const size_t label = state;
    if (label >= {upper}_STATES && state != UHMM_MISSING) return UHMM_ERROR_STATE;
    if (!learner || !reading) return UHMM_ERROR_POINTER;{adopting}
    {claim}{restart}{before}
    {learn}({section}, learner->private_, {features}, state);
    return UHMM_OK;
}}

/* Writes an image for {name}_use, into a buffer other than the one in use. It returns UHMM_ERROR_EMPTY if the learner
   has seen nothing under the model in use. */
static inline uhmm_status {name}_learner_commit(const struct {name}_learner *learner, uint32_t into[{upper}_IMAGE_WORDS])
{{{opening}
    if (!learner) return UHMM_ERROR_POINTER;
    if (learner->model_ != {model}) return UHMM_ERROR_EMPTY;
    return {commit}(image, learner->private_, into, {upper}_IMAGE_WORDS);
}}
"
        )
    }
}
