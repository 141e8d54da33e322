//! A run as JUnit XML: a suite for each hook, and a case for each node.
//!
//! It keeps to Jenkins's schema, which has no properties in a case, and no count of skipped cases on
//! the root.

use std::io;
use std::time::Duration;

use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::config::Problem;
use crate::engine::{Outcome, Run, Status};
use crate::fingerprint::summarise;
use crate::report::text::{log_end, plain};
use crate::sorted::Sort;

/// In bytes, for each node. CI services refuse large reports.
const MAX_FAILURE: usize = 64 << 10;
const MAX_OUTPUT: usize = 4 << 10;

struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
    text: String,
}

/// A plugin that is `broken` is an error, since the run cannot pass.
pub fn junit(run: &Run, broken: &[Problem]) -> io::Result<String> {
    let mut outcomes: Vec<_> = run.outcomes.iter().collect();
    outcomes.order_by_key(|outcome| (&outcome.hook.id, &outcome.dir));
    let mut suites = Vec::new();
    for outcomes in outcomes.chunk_by(|a, b| a.hook.id == b.hook.id) {
        let each = || outcomes.iter().copied();
        let properties = Element::new("properties").holding(each().flat_map(properties).collect());
        let children = [properties].into_iter().chain(each().map(case)).collect();
        let name = outcomes[0].hook.id.to_string();
        suites.push(suite(&name, children).timed(each().map(time).sum()));
    }
    if !broken.is_empty() {
        let problems: Vec<_> = broken.iter().map(Problem::to_string).collect();
        suites.push(own_error("plugins", "a plugin could not be loaded", &problems.join("\n")));
    }
    report(suites).timed(run.elapsed).document()
}

/// The report of a run that could not be made, as with a broken han.toml.
pub fn junit_of_error(cause: &str) -> io::Result<String> {
    report(vec![own_error("run", "han could not run", cause)]).document()
}

fn own_error(name: &str, message: &str, cause: &str) -> Element {
    let error = Element::new("error").with("message", message).saying(cause);
    suite("han", vec![Element::new("testcase").with("name", name).holding(vec![error])])
}

fn report(suites: Vec<Element>) -> Element {
    let counts = [("tests", "testcase"), ("failures", "failure"), ("errors", "error")];
    Element::new("testsuites").with("name", "han").holding(suites).counting(&counts)
}

fn suite(name: &str, children: Vec<Element>) -> Element {
    let counts = [
        ("tests", "testcase"),
        ("skipped", "skipped"),
        ("errors", "error"),
        ("failures", "failure"),
    ];
    Element::new("testsuite").with("name", name).holding(children).counting(&counts)
}

fn properties(outcome: &Outcome) -> [Element; 2] {
    let property = |name, value| {
        Element::new("property")
            .with("name", &format!("{} {name}", outcome.id))
            .with("value", value)
    };
    [property("status", outcome.status.name()), property("reason", &summarise(&outcome.causes))]
}

/// What it cost this run.
fn time(outcome: &Outcome) -> Duration {
    outcome.spans.iter().map(|span| span.duration).sum()
}

fn case(outcome: &Outcome) -> Element {
    let finished = outcome.finished.as_deref();
    let output =
        |room| finished.map(|finished| log_end(&finished.output, room)).unwrap_or_default();
    let remark = |name| {
        let message = match finished {
            Some(finished) if outcome.status.has_gone_wrong() => finished.end.to_string(),
            _ => summarise(&outcome.causes),
        };
        let remark = Element::new(name).with("message", &message);
        Some(remark.with("type", outcome.status.name()).saying(&output(MAX_FAILURE)))
    };
    let child = match outcome.status {
        Status::Cached => None,
        Status::Passed => Some(Element::new("system-out").saying(&output(MAX_OUTPUT)))
            .filter(|element| !element.text.is_empty()),
        Status::Failed | Status::TimedOut => remark("failure"),
        // A report of nothing but passes and skips would look green.
        Status::Error | Status::Cancelled => remark("error"),
        Status::Blocked | Status::Unaffected | Status::WouldRun => remark("skipped"),
    };
    let case = Element::new("testcase").with("name", &outcome.id);
    let case = case.with("classname", &outcome.hook.id.to_string()).timed(time(outcome));
    case.holding(Vec::from_iter(child))
}

impl Element {
    fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), children: Vec::new(), text: String::new() }
    }

    fn with(mut self, attribute: &'static str, value: &str) -> Self {
        self.attributes.push((attribute, plain(value)));
        self
    }

    fn timed(self, time: Duration) -> Self {
        self.with("time", &format!("{:.3}", time.as_secs_f64()))
    }

    fn saying(self, text: &str) -> Self {
        Self { text: plain(text), ..self }
    }

    fn holding(self, children: Vec<Self>) -> Self {
        Self { children, ..self }
    }

    /// Adds each attribute, with the number of elements below that have the name beside it.
    fn counting(self, counts: &[(&'static str, &str)]) -> Self {
        counts.iter().fold(self, |element, (attribute, name)| {
            let count = element.count(name).to_string();
            element.with(attribute, &count)
        })
    }

    fn count(&self, name: &str) -> usize {
        self.children.iter().map(|child| usize::from(child.name == name) + child.count(name)).sum()
    }

    fn document(&self) -> io::Result<String> {
        let mut writer = quick_xml::Writer::new_with_indent(Vec::new(), b' ', 4);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        self.write(&mut writer)?;
        Ok(String::from_utf8(writer.into_inner()).map_err(io::Error::other)? + "\n")
    }

    fn write(&self, writer: &mut quick_xml::Writer<Vec<u8>>) -> io::Result<()> {
        let attributes = self.attributes.iter().map(|(name, value)| (*name, value.as_str()));
        let element = writer.create_element(self.name).with_attributes(attributes);
        match (&self.children[..], &self.text[..]) {
            ([], "") => element.write_empty(),
            ([], text) => element.write_text_content(BytesText::new(text)),
            (children, _) => element.write_inner_content(|writer| {
                children.iter().try_for_each(|child| child.write(writer))
            }),
        }
        .map(drop)
    }
}
