//! A shape, and how a value is held against it.

use super::format::Format;
use crate::protocol::json::{Node, Type};
use crate::protocol::mask::Strings;

/// What a value must be.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Any value at all.
    Any,
    /// Any null, boolean, number or string, whichever this names.
    Of(Type),
    /// A string in this format.
    Formatted(Format),
    /// A number with no fraction, however it is spelled.
    Integer,
    /// An integer of 0 or more.
    Count,
    /// A number from 0 to 1.
    Fraction,
    /// This very string.
    Literal(&'static str),
    /// An array.
    List {
        /// What each element must be.
        item: Box<Shape>,
        /// How many there may be: `usize::MAX` for any number.
        most: usize,
    },
    /// An object, which may always have more keys than these.
    Object {
        /// The keys that have a meaning. There are at most 32.
        fields: Vec<Field>,
        /// What the values of all other keys must be, if anything.
        others: Option<Box<Shape>>,
    },
    /// Any one of these.
    Either(Vec<Shape>),
}

/// One key of an object's shape.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name.
    pub(super) key: String,
    /// Whether an object without it is wrong.
    pub(super) required: bool,
    /// What its value must be.
    pub(super) shape: Shape,
}

/// A place where a value does not have its shape.
#[derive(Debug)]
pub struct Mismatch<'a> {
    /// The wrong value, or the object that lacks a key.
    pub at: Node<'a>,
    /// What is wrong there.
    pub fault: Fault<'a>,
}

/// The ways in which a value can miss its shape.
#[derive(Debug)]
pub enum Fault<'a> {
    /// The object lacks this required key.
    Missing(&'a str),
    /// The value is of another kind.
    Expected {
        /// What would have been right.
        shapes: Vec<&'a Shape>,
        /// To leave the key out would have been right too.
        optional: bool,
    },
}

impl<'a> Mismatch<'a> {
    fn missing(object: Node<'a>, field: &'a Field) -> Self {
        Self {
            at: object,
            fault: Fault::Missing(&field.key),
        }
    }

    fn expected(at: Node<'a>, shapes: Vec<&'a Shape>) -> Self {
        let fault = Fault::Expected {
            shapes,
            optional: false,
        };
        Self { at, fault }
    }
}

impl Shape {
    /// The first place where `node` does not have this shape.
    pub fn check<'a>(&'a self, node: Node<'a>, strings: Strings) -> Result<(), Mismatch<'a>> {
        let is_number_that = |test: fn(f64) -> bool| node.as_f64().is_some_and(test);
        let fits = match self {
            Self::Any => true,
            Self::Of(kind) => node.kind() == *kind,
            Self::Formatted(format) => match node.as_str() {
                Some(text) => format.fits(&text) || strings.is_masked(&text),
                None => false,
            },
            Self::Integer => is_number_that(|number| number.fract() == 0.0),
            Self::Count => is_number_that(|number| number.fract() == 0.0 && number >= 0.0),
            Self::Fraction => is_number_that(|number| (0.0..=1.0).contains(&number)),
            Self::Literal(text) => node.is(text),
            Self::List { item, most } if node.kind() == Type::Array => {
                for element in node.items() {
                    item.check(element, strings)?;
                }
                // The extent costs nothing to ask for, and is more than the number of elements.
                node.extent() <= *most || node.items().count() <= *most
            }
            Self::Object { fields, others } if node.kind() == Type::Object => {
                return check_object(fields, others.as_deref(), node, strings);
            }
            Self::List { .. } | Self::Object { .. } => false,
            Self::Either(shapes) => return check_either(shapes, node, strings),
        };
        if fits {
            Ok(())
        } else {
            Err(Mismatch::expected(node, vec![self]))
        }
    }

    /// The keys that an object of this shape must have. Of alternatives, the first counts.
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

    /// The shape in a few words that can follow "must be".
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

    /// The first field, if it is a fixed word that tells this object from its alternatives, as
    /// `type` does for content.
    fn tag(&self) -> Option<&Field> {
        let Self::Object { fields, .. } = self else {
            return None;
        };
        let field = fields.first()?;
        let first_choice = match &field.shape {
            Self::Either(choices) => &choices[0],
            only => only,
        };
        match first_choice {
            Self::Literal(_) => Some(field),
            _ => None,
        }
    }

    /// Whether `node` is a container of this kind, and has no tag that says otherwise.
    fn may_be_meant_by(&self, node: Node, strings: Strings) -> bool {
        match (self, node.kind()) {
            (Self::List { .. }, Type::Array) => true,
            (Self::Object { .. }, Type::Object) => {
                let Some(tag) = self.tag() else {
                    return true;
                };
                match node.get(&tag.key) {
                    Some(word) => tag.shape.check(word, strings).is_ok(),
                    None => !tag.required,
                }
            }
            _ => false,
        }
    }

    /// How many of the required keys `node` has.
    fn keys_in_common(&self, node: Node) -> usize {
        let keys = self.required_keys();
        keys.iter().filter(|key| node.get(key).is_some()).count()
    }
}

impl Field {
    /// Checks this key's value, and notes if the key could simply be left out.
    #[inline]
    fn check<'a>(&'a self, value: Node<'a>, strings: Strings) -> Result<(), Mismatch<'a>> {
        let Err(mut mismatch) = self.shape.check(value, strings) else {
            return Ok(());
        };
        let is_whole_value = mismatch.at.span() == value.span();
        if !self.required
            && is_whole_value
            && let Fault::Expected { optional, .. } = &mut mismatch.fault
        {
            *optional = true;
        }
        Err(mismatch)
    }
}

/// Alternatives in words, such as "a string or an integer".
pub fn describe_any<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> String {
    let mut words: Vec<String> = shapes.into_iter().map(Shape::describe).collect();
    words.dedup();
    words.join(" or ")
}

/// Checks each member in the order of the text, and then that no required key is missing.
fn check_object<'a>(
    fields: &'a [Field],
    others: Option<&'a Shape>,
    node: Node<'a>,
    strings: Strings,
) -> Result<(), Mismatch<'a>> {
    // One bit for each of `fields`.
    let mut present = 0u32;
    for (key, value) in node.members() {
        if let Some(index) = fields.iter().position(|field| key.is(&field.key)) {
            present |= 1 << index;
            fields[index].check(value, strings)?;
        } else if let Some(shape) = others {
            shape.check(value, strings)?;
        }
    }
    for (index, field) in fields.iter().enumerate() {
        if field.required && present & (1 << index) == 0 {
            return Err(Mismatch::missing(node, field));
        }
    }
    Ok(())
}

/// If `node` fits none of `shapes`, says why in terms of the one that its writer most likely meant.
fn check_either<'a>(
    shapes: &'a [Shape],
    node: Node<'a>,
    strings: Strings,
) -> Result<(), Mismatch<'a>> {
    if shapes
        .iter()
        .any(|shape| shape.check(node, strings).is_ok())
    {
        return Ok(());
    }
    // Backwards, so that the first of equally likely shapes wins.
    let likeliest = shapes
        .iter()
        .rev()
        .filter(|shape| shape.may_be_meant_by(node, strings))
        .max_by_key(|shape| shape.keys_in_common(node));
    match likeliest {
        Some(shape) => shape.check(node, strings),
        None => Err(unlike_all(shapes, node)),
    }
}

/// The mismatch of a value that resembles none of `shapes`. If tags tell them apart, the tag is at
/// fault.
fn unlike_all<'a>(shapes: &'a [Shape], node: Node<'a>) -> Mismatch<'a> {
    let tags: Vec<&Field> = shapes.iter().filter_map(Shape::tag).collect();
    if tags.is_empty() || node.kind() != Type::Object {
        return Mismatch::expected(node, shapes.iter().collect());
    }
    match node.get(&tags[0].key) {
        Some(word) => Mismatch::expected(word, tags.iter().map(|tag| &tag.shape).collect()),
        None => Mismatch::missing(node, tags[0]),
    }
}
