use super::index::{EVENTS, GLOSSARY, Index, Line};
use super::*;

#[test]
fn the_data_is_well_formed() {
    for text in EVENTS.iter().chain([&GLOSSARY]).flat_map(|file| file.lines()) {
        if text.is_empty() || text.starts_with("# ") {
            continue;
        }
        let line = Line::parse(text).unwrap_or_else(|| panic!("no `=` in: {text}"));
        assert!(text.is_ascii(), "{text}");
        assert_eq!(line.keys, line.keys.to_lowercase(), "{text}");
        assert!(!line.text.is_empty() && !line.text.ends_with('.'), "{text}");
        assert!(line.detail.is_none_or(|d| d.ends_with('.') || d.contains("{}")), "{text}");
        for key in line.keys.split(' ') {
            assert!(!key.is_empty(), "{text}");
            assert!(key.matches('#').count() >= line.text.matches('#').count(), "{text}");
        }
    }
    assert_eq!(Index::get().repeated_keys(), [""; 0]);
}

#[test]
fn any_text_gets_a_sentence() {
    for name in ["", ".", "::", "/", "unc_", "unc_m_", "__", "a.__", "é.ü:ß", "unc_m_é", "9", "#"]
    {
        assert!(describe(name, None).summary.ends_with('.'), "{name}");
    }
}
