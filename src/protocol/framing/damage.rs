//! The faults in how a message was written that still leave it readable to Tapline.

bitflags::bitflags! {
    /// What was wrong with the way a message was written.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Damage: u16 {
        /// Other text, or another message, shares its line.
        const GLUED = 1;
        /// It is spread over several lines.
        const SPLIT = 1 << 1;
        /// A `Content-Length` header stands before it, as in LSP.
        const LENGTH_PREFIXED = 1 << 2;
        /// A UTF-8 byte-order mark stands before it.
        const BYTE_ORDER_MARK = 1 << 3;
        /// It is in UTF-16.
        const UTF16 = 1 << 4;
        /// Some of its bytes are not UTF-8.
        const NOT_UTF8 = 1 << 5;
        /// The stream ended before its newline came.
        const NO_NEWLINE = 1 << 6;
        /// It is past the size limit: the JSON is a stand-in with the message's id and method.
        const UNREAD = 1 << 7;
    }
}

impl Damage {
    /// The message was written as it should be.
    pub const NONE: Self = Self::empty();

    /// Whether any of the faults in `other` is among these.
    pub fn has(self, other: Self) -> bool {
        self.intersects(other)
    }

    /// Notes more faults.
    pub fn add(&mut self, other: Self) {
        self.insert(other);
    }

    /// Whether a reader that takes one line at a time fails to see the message.
    pub fn hides_message(self) -> bool {
        !self.difference(Self::NOT_UTF8 | Self::UNREAD).is_empty()
    }
}
