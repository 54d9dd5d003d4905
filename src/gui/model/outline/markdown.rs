//! Markdown as lines of an outline. Nothing is fetched or opened: a link or an image shows its
//! address, and HTML stays text.

use lazy_regex::regex;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

use super::{Builder, Style, Subject};

/// A wider cell does not widen its whole column.
const WIDEST_COLUMN: usize = 40;
/// Quotes and lists that nest deeper are indented no further.
const DEEPEST: usize = 12;

/// Whether a text is meant as Markdown. Code and logs are not, though they may have a `#` or a `*`.
pub fn is_likely(text: &str, mime_type: &str) -> bool {
    if !matches!(mime_type, "" | "text/plain") {
        return mime_type.contains("markdown");
    }
    let sign = regex!(
        r"(?mx)
          ^\#{2,6}\ \S | \A\#\ \S.*\r?\n\r?\n       # a heading that is no comment
        | ^```                                      # a fence
        | ^\|?\ ?:?-{3,}:?\ ?\|                     # the line under a table's head
        | \[[^\]\n]+\]\(https?://[^)\s]+\)          # a link
        | (?:^|\ )\*\*\w[^*\n]*\*\*                 # bold text
        "
    );
    sign.is_match(text)
}

/// Adds a text's lines.
pub fn add(builder: &mut Builder, text: &str) {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer {
        builder,
        styles: Vec::new(),
        margins: Vec::new(),
        numbers: Vec::new(),
        addresses: Vec::new(),
        table: None,
        is_in_line: false,
        wants_gap: false,
    };
    for event in Parser::new_ext(text, options) {
        writer.take(event);
    }
}

/// What stands before each line of a quote or of a list's item.
struct Margin {
    /// Before the first line, until that has been written.
    first: Option<String>,
    rest: String,
}

struct Writer<'a> {
    builder: &'a mut Builder,
    /// Of the tags that are open, the innermost last. So are the next three.
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next item's number, or `None` in a list with bullets.
    numbers: Vec<Option<u64>>,
    /// `None` for a link whose text is its address.
    addresses: Vec<Option<String>>,
    /// The cells of each row, which are kept until their widths are known.
    table: Option<Vec<Vec<String>>>,
    is_in_line: bool,
    /// Whether an empty line goes before the next.
    wants_gap: bool,
}

impl Writer<'_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(words) => self.write(&words, self.style()),
            Event::Code(code) | Event::InlineMath(code) | Event::DisplayMath(code) => {
                self.write(&code, Style::Literal);
            }
            Event::Html(html) | Event::InlineHtml(html) | Event::FootnoteReference(html) => {
                self.write(&html, Style::Plain);
            }
            // Servers write one fact on each line, and mean it to stay so.
            Event::SoftBreak | Event::HardBreak => self.is_in_line = false,
            Event::TaskListMarker(true) => self.write("[x] ", Style::Faint),
            Event::TaskListMarker(false) => self.write("[ ] ", Style::Faint),
            Event::Rule => {
                self.is_in_line = false;
                self.write(&"─".repeat(24), Style::Faint);
                self.end_block();
            }
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(Style::Prose)
    }

    fn start(&mut self, tag: Tag) {
        let mut style = self.style();
        match tag {
            Tag::Heading { .. } => {
                self.is_in_line = false;
                style = Style::Heading;
            }
            Tag::CodeBlock(_) => {
                self.is_in_line = false;
                style = Style::Literal;
            }
            Tag::Strong => style = Style::Strong,
            Tag::Emphasis => style = Style::Emphasis,
            Tag::Strikethrough => style = Style::Struck,
            Tag::BlockQuote(_) => self.start_margin("│ ".to_owned(), "│ ".to_owned()),
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => self.start_item(),
            Tag::Link {
                link_type: LinkType::Autolink | LinkType::Email,
                ..
            } => {
                self.addresses.push(None);
                style = Style::Address;
            }
            Tag::Link { dest_url, .. } => self.addresses.push(Some(dest_url.to_string())),
            Tag::Image { dest_url, .. } => {
                self.write("image: ", Style::Faint);
                self.addresses.push(Some(dest_url.to_string()));
            }
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow => self.table.get_or_insert_default().push(Vec::new()),
            Tag::TableCell => {
                if let Some(row) = self.table.as_mut().and_then(|rows| rows.last_mut()) {
                    row.push(String::new());
                }
            }
            _ => {}
        }
        self.styles.push(style);
    }

    fn start_item(&mut self) {
        let bullet = match self.numbers.last_mut() {
            Some(Some(number)) => {
                *number += 1;
                format!("{}. ", *number - 1)
            }
            _ => "• ".to_owned(),
        };
        let blank = " ".repeat(bullet.width());
        self.start_margin(bullet, blank);
    }

    fn start_margin(&mut self, first: String, rest: String) {
        self.is_in_line = false;
        self.margins.push(Margin {
            first: Some(first),
            rest,
        });
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                self.end_block();
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.margins.pop();
                self.is_in_line = false;
            }
            TagEnd::List(_) => {
                self.numbers.pop();
                self.wants_gap |= self.numbers.is_empty();
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self.addresses.pop().flatten() {
                    self.write(&format!(" <{address}>"), Style::Address);
                }
            }
            TagEnd::Table => self.write_table(),
            _ => {}
        }
    }

    fn end_block(&mut self) {
        self.is_in_line = false;
        self.wants_gap = true;
    }

    fn write(&mut self, words: &str, style: Style) {
        let row = self.table.as_mut().and_then(|rows| rows.last_mut());
        if let Some(cell) = row.and_then(|cells| cells.last_mut()) {
            return cell.push_str(words);
        }
        for line in words.split_inclusive('\n') {
            self.begin_line();
            self.builder
                .write(line.trim_end_matches(['\r', '\n']), style);
            self.is_in_line = !line.ends_with('\n');
        }
    }

    fn begin_line(&mut self) {
        if self.is_in_line {
            return;
        }
        if std::mem::take(&mut self.wants_gap) {
            self.builder.line(Subject::None);
        }
        self.builder.line(Subject::None);
        let outermost = self.margins.len().saturating_sub(DEEPEST);
        for margin in &mut self.margins[outermost..] {
            let sign = margin.first.take().unwrap_or_else(|| margin.rest.clone());
            self.builder.write(&sign, Style::Faint);
        }
    }

    fn write_table(&mut self) {
        let rows = self.table.take().unwrap_or_default();
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        for (index, row) in rows.iter().enumerate() {
            self.is_in_line = false;
            let style = if index == 0 { Style::Key } else { Style::Plain };
            for (column, cell) in row.iter().enumerate() {
                self.write(cell, style);
                if column + 1 < row.len() {
                    let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                    self.write(&format!("{padding} │ "), Style::Faint);
                }
            }
        }
        self.end_block();
    }
}
