//! Holds params and results against the shapes that a revision gives them.

#[cfg(test)]
mod conformance;
mod format;
pub mod json_schema;
mod table;

use self::format::Format;
use super::Side;
use super::json::{Node, Type};
use super::mcp::Revision;

/// How far the text inside strings can be judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strings {
    AsSent,
    /// Secrets have been replaced by masks.
    Redacted,
}

impl Strings {
    /// Whether `text` holds a mask, and so does not show what was sent.
    pub fn is_masked(self, text: &str) -> bool {
        self == Self::Redacted && (text.contains('*') || text.contains("[redacted"))
    }
}

/// What a value must be.
#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    Of(Type),
    Formatted(Format),
    Integer,
    Count,
    Fraction,
    Literal(&'static str),
    List {
        item: Box<Shape>,
        most: usize,
    },
    Object {
        fields: Vec<Field>,
        others: Option<Box<Shape>>,
    },
    Either(Vec<Shape>),
}

#[derive(Clone, Debug)]
pub struct Field {
    key: String,
    required: bool,
    shape: Shape,
}

#[derive(Debug)]
pub struct Method {
    /// `None` if either side may send it.
    pub sender: Option<Side>,
    pub params: Shape,
    /// `None` for a notification.
    pub result: Option<Shape>,
}

pub fn method(revision: Revision, name: &str) -> Option<&'static Method> {
    table::of(revision).methods.get(name)
}

/// The shape that `result` must have as the answer to `name`. `None` for one that an extension defines.
pub fn of_result(
    revision: Revision,
    name: &str,
    result: Node,
    asked_for_task: bool,
) -> Option<&'static Shape> {
    let own = method(revision, name)?.result.as_ref();
    let named = |name| table::of(revision).named.get(name);
    match revision {
        Revision::Nov2025 if asked_for_task && result.get("task").is_some() => named("TaskCreated"),
        Revision::Jul2026 => match result.text_at("resultType").as_deref() {
            None | Some("complete") => own,
            Some("input_required") => named("InputRequired"),
            Some(_) => None,
        },
        _ => own,
    }
}

#[derive(Debug)]
pub struct Mismatch<'a> {
    /// The wrong value, or the object that lacks a key.
    pub at: Node<'a>,
    pub fault: Fault<'a>,
}

#[derive(Debug)]
pub enum Fault<'a> {
    Missing(&'a str),
    Expected {
        shapes: Vec<&'a Shape>,
        optional: bool,
    },
}

impl Shape {
    /// The first place where `node` does not have this shape.
    pub fn check<'a>(&'a self, node: Node<'a>, strings: Strings) -> Result<(), Mismatch<'a>> {
        let fits = match self {
            Self::Any => true,
            Self::Of(kind) => node.kind() == *kind,
            Self::Formatted(format) => node
                .as_str()
                .is_some_and(|text| format.fits(&text) || strings.is_masked(&text)),
            Self::Integer => node.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Count => node
                .as_f64()
                .is_some_and(|number| number.fract() == 0.0 && number >= 0.0),
            Self::Fraction => node
                .as_f64()
                .is_some_and(|number| (0.0..=1.0).contains(&number)),
            Self::Literal(text) => node.is(text),
            Self::List { item, most } if node.kind() == Type::Array => {
                node.items()
                    .try_for_each(|element| item.check(element, strings))?;
                node.extent() <= *most || node.items().count() <= *most
            }
            Self::Object { fields, others } if node.kind() == Type::Object => {
                return check_object(fields, others.as_deref(), node, strings);
            }
            Self::List { .. } | Self::Object { .. } => false,
            Self::Either(shapes)
                if shapes
                    .iter()
                    .any(|shape| shape.check(node, strings).is_ok()) =>
            {
                true
            }
            Self::Either(shapes) => return Err(closest_mismatch(shapes, node, strings)),
        };
        if fits {
            Ok(())
        } else {
            Err(Mismatch {
                at: node,
                fault: Fault::Expected {
                    shapes: vec![self],
                    optional: false,
                },
            })
        }
    }

    /// The keys that an object of this shape must have.
    pub fn required_keys(&self) -> Vec<&str> {
        match self {
            Self::Object { fields, .. } => fields
                .iter()
                .filter(|field| field.required)
                .map(|field| &*field.key)
                .collect(),
            Self::Either(shapes) => shapes.first().map_or_else(Vec::new, Self::required_keys),
            _ => Vec::new(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Any => "anything".into(),
            Self::Of(Type::Null) => "null".into(),
            Self::Of(Type::Bool) => "true or false".into(),
            Self::Of(Type::Number) => "a number".into(),
            Self::Of(_) => "a string".into(),
            Self::Formatted(format) => format.describe().into(),
            Self::Integer => "an integer".into(),
            Self::Count => "an integer of 0 or more".into(),
            Self::Fraction => "a number from 0 to 1".into(),
            Self::Literal(text) => format!("\"{text}\""),
            Self::List {
                most: usize::MAX, ..
            } => "an array".into(),
            Self::List { most, .. } => format!("an array of at most {most} items"),
            Self::Object { .. } => "an object".into(),
            Self::Either(shapes) => describe_any(shapes),
        }
    }

    /// The first field, if it is a fixed word that tells this object from its alternatives.
    fn tag(&self) -> Option<&Field> {
        let Self::Object { fields, .. } = self else {
            return None;
        };
        fields.first().filter(|field| match &field.shape {
            Self::Either(words) => matches!(words[0], Self::Literal(_)),
            shape => matches!(shape, Self::Literal(_)),
        })
    }
}

pub fn describe_any<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> String {
    let mut words: Vec<String> = shapes.into_iter().map(Shape::describe).collect();
    words.dedup();
    words.join(" or ")
}

fn check_object<'a>(
    fields: &'a [Field],
    others: Option<&'a Shape>,
    node: Node<'a>,
    strings: Strings,
) -> Result<(), Mismatch<'a>> {
    let mut present = 0u32;
    for (key, value) in node.members() {
        match fields.iter().position(|field| key.is(&field.key)) {
            Some(index) => {
                present |= 1 << index;
                fields[index]
                    .shape
                    .check(value, strings)
                    .map_err(|mut mismatch| {
                        if let Fault::Expected { optional, .. } = &mut mismatch.fault {
                            *optional |=
                                !fields[index].required && mismatch.at.span() == value.span();
                        }
                        mismatch
                    })?;
            }
            None => others.map_or(Ok(()), |shape| shape.check(value, strings))?,
        }
    }
    match fields
        .iter()
        .enumerate()
        .find(|(index, field)| field.required && present & (1 << index) == 0)
    {
        Some((_, field)) => Err(Mismatch {
            at: node,
            fault: Fault::Missing(&field.key),
        }),
        None => Ok(()),
    }
}

/// Why `node` fits none of `shapes`, in terms of the one that its writer most likely meant.
fn closest_mismatch<'a>(shapes: &'a [Shape], node: Node<'a>, strings: Strings) -> Mismatch<'a> {
    let meant = |shape: &&Shape| match (shape, node.kind()) {
        (Shape::Object { .. }, Type::Object) => {
            shape.tag().is_none_or(|tag| match node.get(&tag.key) {
                Some(word) => tag.shape.check(word, strings).is_ok(),
                None => !tag.required,
            })
        }
        (Shape::List { .. }, Type::Array) => true,
        _ => false,
    };
    let keys_in_common = |shape: &&Shape| {
        shape
            .required_keys()
            .iter()
            .filter(|key| node.get(key).is_some())
            .count()
    };
    if let Some(Err(mismatch)) = shapes
        .iter()
        .rev()
        .filter(meant)
        .max_by_key(keys_in_common)
        .map(|shape| shape.check(node, strings))
    {
        return mismatch;
    }
    let tags: Vec<&Field> = shapes.iter().filter_map(Shape::tag).collect();
    let (at, shapes) = match tags.first().filter(|_| node.kind() == Type::Object) {
        Some(tag) => match node.get(&tag.key) {
            Some(word) => (word, tags.iter().map(|tag| &tag.shape).collect()),
            None => {
                return Mismatch {
                    at: node,
                    fault: Fault::Missing(&tag.key),
                };
            }
        },
        None => (node, shapes.iter().collect()),
    };
    Mismatch {
        at,
        fault: Fault::Expected {
            shapes,
            optional: false,
        },
    }
}
