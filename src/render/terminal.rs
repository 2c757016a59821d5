//! Making any text safe for a terminal, and fitting it to one.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

/// The columns that text output keeps within.
pub(crate) const WIDTH: usize = 80;

/// Spells out the characters that could move the cursor or reorder a line, as `\n` or `\u{1b}`.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// Controls, Unicode's line and paragraph separators, and its `Bidi_Control` characters.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes `text` [`plain`] and folds it to [`WIDTH`], for a cursor that stands at `column`.
///
/// Later lines begin with `indent` spaces, and the last has no newline. So that they can be
/// copied, a word is never broken, nor is a `` `command` `` that fits a line.
pub(crate) fn wrap(text: &str, mut column: usize, indent: usize) -> String {
    let text = plain(text);
    let mut wrapped = String::with_capacity(text.len());
    for (index, piece) in pieces(&text, WIDTH.saturating_sub(indent)).into_iter().enumerate() {
        let gap = usize::from(index > 0);
        if column + gap + piece.width() > WIDTH && column > indent {
            wrapped.truncate(wrapped.trim_end_matches(' ').len());
            wrapped.push('\n');
            wrapped.push_str(&" ".repeat(indent));
            column = indent;
        } else if index > 0 {
            wrapped.push(' ');
            column += 1;
        }
        wrapped.push_str(piece);
        column += piece.width();
    }
    wrapped
}

/// The stretches between the spaces at which a line of `room` columns may end.
fn pieces(text: &str, room: usize) -> Vec<&str> {
    let mut quoted = false;
    let phrases = text.split(|c| {
        quoted ^= c == '`';
        c == ' ' && !quoted
    });
    phrases
        .flat_map(|phrase| {
            let too_long = phrase.width() > room;
            phrase.split(move |c| too_long && c == ' ')
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn active_characters_are_spelled_out() {
        for (text, expected) in [
            ("naïve 名前 a\\b \"c\"", "naïve 名前 a\\b \"c\""),
            ("a\x1b[2Jb", r"a\u{1b}[2Jb"),
            ("a\r\n\tb", r"a\r\n\tb"),
            ("\u{7f}\u{9b}", r"\u{7f}\u{9b}"),
            ("a\u{202e}b\u{2066}", r"a\u{202e}b\u{2066}"),
        ] {
            assert_eq!(plain(text), expected);
        }
    }

    #[test]
    fn lines_end_at_the_last_space_that_fits() {
        for (text, column, indent, expected) in [
            ("abcd efghi", 70, 2, "abcd efghi"),
            ("abcd efghij", 70, 2, "abcd\n  efghij"),
            ("名前 名前名", 70, 2, "名前\n  名前名"),
            ("run `a b c d`, ok", 70, 2, "run\n  `a b c d`, ok"),
            ("`a b c d e f`", 70, 2, "\n  `a b c d e f`"),
            ("", 70, 2, ""),
        ] {
            assert_eq!(wrap(text, column, indent), expected);
        }
    }

    #[test]
    fn a_command_longer_than_a_line_is_broken_but_a_word_is_not() {
        let indent = " ".repeat(70);
        assert_eq!(wrap("`abcd efgh ijkl`", 70, 70), format!("`abcd efgh\n{indent}ijkl`"));
        assert_eq!(wrap("abcdefghijklm", 70, 70), "abcdefghijklm");
    }
}
