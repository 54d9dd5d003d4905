//! The words by which a JSON Schema is told from data that only stands under a schema's name.

use crate::redact::words::is_in;

/// The keys whose values are JSON Schemas.
const SCHEMA_KEYS: &str = "inputSchema outputSchema requestedSchema input_schema output_schema";
/// The keywords whose values are maps with the names of properties, or of definitions, as keys.
const MAPS_OF_NAMES: &str = "properties $defs definitions patternProperties dependentSchemas dependentRequired dependencies";
/// The other keywords that can hold text, the most usual first.
const KEYWORDS: &str = "type description title required default items enum format pattern const \
    anyOf oneOf allOf not if then else examples example enumNames additionalProperties \
    additionalItems prefixItems contains propertyNames unevaluatedProperties unevaluatedItems \
    contentEncoding contentMediaType contentSchema discriminator propertyName x-mcp-header \
    $schema $id $ref $anchor $dynamicRef $dynamicAnchor $comment \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems \
    maxItems";

/// Whether the value of this key is meant to be a schema.
pub fn holds_schema(key: &[u8]) -> bool {
    is_in(SCHEMA_KEYS, key)
}

/// Whether the keys in this keyword's value are names that the schema's author chose.
pub fn holds_names(keyword: &[u8]) -> bool {
    is_in(MAPS_OF_NAMES, keyword)
}

/// Whether this is any other keyword of a schema.
pub fn is_keyword(key: &[u8]) -> bool {
    is_in(KEYWORDS, key)
}
