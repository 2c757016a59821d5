//! The letters after an event or a group, combined as `parse_events__modifier_list` in perf's
//! `util/parse-events.c` combines them.

use super::error::Fault;
use super::syntax::Token;
use crate::model::{Attr, Event, Group};

/// Every letter that perf knows, including those that we refuse.
pub(super) const LETTERS: &str = "ukhIGHpPSDeWbRX";
const MAX_PRECISE_IP: u8 = 3;

/// Letters that have been checked: each is known, and only `p` repeats.
#[derive(Clone, Copy)]
pub(super) struct Modifiers<'a>(Token<'a>);

pub(super) fn are_modifiers(word: Token) -> bool {
    word.text.chars().all(|letter| LETTERS.contains(letter))
}

impl<'a> Modifiers<'a> {
    pub fn parse(word: Option<Token<'a>>) -> Result<Self, Fault> {
        let word = word.unwrap_or(Token { text: "", start: 0 });
        for (at, text) in word.text.match_indices(|_| true) {
            let letter = Token { text, start: word.start + at };
            let lacking =
                |what| letter.fault(format!("the modifier `{letter}` ({what}) is not supported"));
            let earlier = word.text[..at].matches(text).count();
            return Err(match text {
                "b" => lacking("count through BPF"),
                "R" => lacking("retire latency"),
                "X" => lacking("do not regroup"),
                "p" if earlier < MAX_PRECISE_IP.into() => continue,
                "p" => letter.fault("the highest precision is `ppp`"),
                _ if !LETTERS.contains(text) => letter
                    .fault(format!("unknown modifier `{letter}`"))
                    .help("the modifiers are u, k, h, I, G, H, p, P, S, D, e and W"),
                _ if earlier > 0 => letter.fault(format!("the modifier `{letter}` is repeated")),
                _ => continue,
            });
        }
        Ok(Self(word))
    }

    pub fn apply(self, event: &mut Event) -> Result<(), Fault> {
        if self.has('W') {
            return Err(self
                .0
                .fault("the modifier `W` is for groups")
                .help("put it after the closing brace, as in `{a,b}:W`"));
        }
        self.narrow(event)?;
        self.lead(event);
        Ok(())
    }

    /// Adds a group's modifiers to those that its members already have.
    pub fn group(self, mut events: Vec<Event>) -> Result<Group, Fault> {
        events.iter_mut().try_for_each(|event| self.narrow(event))?;
        if let Some(leader) = events.first_mut() {
            self.lead(leader);
        }
        Ok(Group { events, weak: self.has('W') })
    }

    fn narrow(self, event: &mut Event) -> Result<(), Fault> {
        event.explicit_modes |= self.0.text.contains(['u', 'k', 'h']);
        for encoding in event.encodings_mut() {
            let Attr { modes, precise_ip, .. } = &mut encoding.attr;
            self.select([
                ('u', &mut modes.exclude_user),
                ('k', &mut modes.exclude_kernel),
                ('h', &mut modes.exclude_hv),
            ]);
            self.select([('G', &mut modes.exclude_guest), ('H', &mut modes.exclude_host)]);
            modes.exclude_idle |= self.has('I');
            *precise_ip += self.0.text.matches('p').count() as u8;
            if *precise_ip > MAX_PRECISE_IP {
                return Err(self.0.fault("with an event's own `p`, this is more than `ppp`"));
            }
        }
        Ok(())
    }

    fn lead(self, event: &mut Event) {
        for encoding in event.encodings_mut() {
            encoding.attr.pinned |= self.has('D');
            encoding.attr.exclusive |= self.has('e');
        }
    }

    /// The first choice among some modes excludes the others; a later one adds to it.
    fn select<const N: usize>(self, modes: [(char, &mut bool); N]) {
        if modes.iter().any(|(letter, _)| self.has(*letter)) {
            let first = modes.iter().all(|(_, excluded)| !**excluded);
            for (letter, excluded) in modes {
                *excluded = (first || *excluded) && !self.has(letter);
            }
        }
    }

    fn has(self, letter: char) -> bool {
        self.0.text.contains(letter)
    }
}
