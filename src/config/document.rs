//! TOML, YAML and JSON as one tree of values that know their place in the file, so that every
//! format is checked by the same code and every error has a line and a column.

use std::fmt;
use std::path::PathBuf;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Location, Problem};
use crate::sorted::Sort;

#[derive(Clone, Debug)]
pub struct Node {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// Where the key stands.
    pub offset: usize,
    pub node: Node,
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        if let Value::Table(entries) = &self.value { entries } else { &[] }
    }

    /// The value of `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let entry = self.entries().iter().rfind(|entry| entry.key == key)?;
        (!matches!(entry.node.value, Value::Null)).then_some(&entry.node)
    }

    /// The items of a list. Anything else is a list of one.
    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Value::Bool(true))
    }

    /// What a message calls this value.
    pub fn describe(&self) -> String {
        match &self.value {
            Value::Null => "nothing".into(),
            Value::Bool(value) => format!("`{value}`"),
            Value::Number(value) => format!("the number {value}"),
            Value::Text(text) => format!("the string {:?}", format!("{text:.60}")),
            Value::List(_) => "a list".into(),
            Value::Table(_) => "a table".into(),
        }
    }
}

/// A file's text, without a byte-order mark or carriage returns at the ends of lines.
pub struct Source {
    file: PathBuf,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(file: PathBuf, bytes: &[u8]) -> Result<Self, Problem> {
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let text = valid.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let source = Self { file, line_starts: std::iter::once(0).chain(breaks).collect(), text };
        if valid.len() < bytes.len() {
            let message = "this is not UTF-8 text; save the file as UTF-8";
            return Err(source.at(source.text.len()).problem(message));
        }
        Ok(source)
    }

    pub fn at(&self, offset: usize) -> Location {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = self.text[self.line_starts[line - 1]..offset].chars().count() + 1;
        Location { file: self.file.clone(), line, column }
    }

    /// Parses the text in the format that the file's name tells.
    pub fn parse(&self) -> Result<Node, Problem> {
        let parsed = match self.file.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => self.toml(),
            Some("json") => self.json(),
            _ => self.yaml(),
        };
        parsed.map_err(|mut problem| {
            // Text from a web page has them, and no editor shows the difference.
            let mut lines = self.text.lines().skip(problem.at.line.saturating_sub(2)).take(2);
            if lines.any(|line| line.contains('\u{a0}')) {
                problem.message +=
                    "; there is a no-break space (U+00A0) on or just above this line";
            }
            problem
        })
    }

    fn toml(&self) -> Result<Node, Problem> {
        let table = DeTable::parse(&self.text).map_err(|error| {
            self.at(error.span().map_or(0, |span| span.start)).problem(error.message())
        })?;
        Ok(Node { offset: 0, value: toml_table(table.into_inner()) })
    }

    fn json(&self) -> Result<Node, Problem> {
        let parsed =
            jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default())
                .map_err(|error| self.at(error.range().start).problem(error.kind().to_string()))?;
        Ok(parsed.value.map_or(Node { offset: 0, value: Value::Null }, json_node))
    }

    fn yaml(&self) -> Result<Node, Problem> {
        // Otherwise a hook named `y`, or the command `yes`, would turn into `true`.
        let options = serde_saphyr::options! { strict_booleans: true };
        let value = serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
            let text =
                error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = text.replace(&format!(" at line {line}, column {column}"), "");
            Location { line: line as usize, column: column as usize, ..self.at(0) }.problem(message)
        })?;
        Ok(Node { offset: 0, value })
    }
}

fn toml_table(table: DeTable) -> Value {
    let entries = table.into_iter().map(|(key, value)| Entry {
        offset: key.span().start,
        key: key.into_inner().into_owned(),
        node: toml_node(value),
    });
    let mut entries: Vec<_> = entries.collect();
    entries.order_by_key(|entry| entry.offset);
    Value::Table(entries)
}

fn toml_node(value: toml::Spanned<DeValue>) -> Node {
    let offset = value.span().start;
    let value = match value.into_inner() {
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Integer(number) => {
            let parsed = i64::from_str_radix(number.as_str(), number.radix());
            Value::Number(parsed.map_or(f64::INFINITY, |number| number as f64))
        }
        DeValue::Float(number) => Value::Number(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Boolean(value) => Value::Bool(value),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Array(items) => Value::List(items.into_iter().map(toml_node).collect()),
        DeValue::Table(table) => toml_table(table),
    };
    Node { offset, value }
}

fn json_node(value: ast::Value) -> Node {
    let offset = value.start();
    let entry = |property: ast::ObjectProp| Entry {
        offset: property.start(),
        key: property.name.into_string(),
        node: json_node(property.value),
    };
    let value = match value {
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::NumberLit(number) => Value::Number(number.value.parse().unwrap_or(f64::NAN)),
        ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
        ast::Value::Object(it) => Value::Table(it.properties.into_iter().map(entry).collect()),
        ast::Value::Array(it) => Value::List(it.elements.into_iter().map(json_node).collect()),
        ast::Value::NullKeyword(_) => Value::Null,
    };
    Node { offset, value }
}

fn yaml_offset<T>(spanned: &Spanned<T>) -> usize {
    spanned.referenced.span().byte_offset().unwrap_or(0) as usize
}

fn yaml_node(spanned: Spanned<Value>) -> Node {
    Node { offset: yaml_offset(&spanned), value: spanned.value }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Number(value as f64))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(Value::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Number(value))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.map(|item| item.map(yaml_node)).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, _>()? {
            let offset = yaml_offset(&key);
            entries.push(Entry { key: key.value, offset, node: yaml_node(value) });
        }
        Ok(Value::Table(entries))
    }
}
