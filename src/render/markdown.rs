//! A section of the manual in a terminal: paragraphs are folded, and a table becomes a list.

use std::io::{self, Write};

use super::wrap;

pub(super) fn write(out: &mut dyn Write, text: &str) -> io::Result<()> {
    for (index, paragraph) in text.split("\n\n").enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        if !paragraph.starts_with('|') {
            writeln!(out, "{}", wrap(&paragraph.replace('\n', " "), 0, 0))?;
            continue;
        }
        let mut rows = paragraph
            .lines()
            .map(|row| row.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>());
        let headings = rows.next().unwrap_or_default();
        for row in rows.skip(1) {
            let cells: Vec<String> = headings
                .iter()
                .zip(row)
                .map(|(heading, cell)| format!("{heading}: {cell}."))
                .collect();
            writeln!(out, "- {}", wrap(&cells.join(" "), 2, 2))?;
        }
    }
    Ok(())
}
