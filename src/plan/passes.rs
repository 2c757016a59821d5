//! The fewest runs in which every event has a counter to itself.
//!
//! A group that fits stays whole. Ratios are kept within a pass, and a reference event is carried
//! through all passes, only where that costs no further pass.

use std::cmp::Reverse;

use super::assign::Need;
use super::board::{Boards, Obstacle};
use super::forecast::Forecaster;
use super::is_hardware;
use super::packing::pack;
use super::request::{Bond, Request, Unit};
use crate::event;
use crate::machine::Machine;
use crate::model::{Encoding, Event};

/// Events by which to tell whether two runs did the same work, best first, each with the ratio
/// of its counts beyond which they did not. The last needs no counter.
const REFERENCES: [(&str, f64); 3] =
    [("instructions:u", 1.02), ("cycles:u", 1.25), ("task-clock", 1.5)];

pub(crate) struct Passes {
    /// The events that need no counter are in the first.
    pub passes: Vec<Vec<Unit>>,
    /// Rows that the kernel refuses even alone, and so are in no pass.
    pub refused: Vec<usize>,
    /// With more than one pass, the event to add to each, and its tolerance.
    pub reference: Option<(Event, f64)>,
    /// Some PMU's counters are unknown, so nothing was done to spare them.
    pub is_guess: bool,
}

/// Asks the kernel whether these hardware events count at once. It leaves out those that do not
/// open even alone, and gives `None` if that is all of them.
pub(crate) type Witness<'a> = &'a mut dyn FnMut(&[&Encoding]) -> Option<bool>;

/// With a `witness` the kernel has the last word: if it will not run a pass, all are planned again
/// with its consent to each step.
pub(crate) fn passes(
    request: &Request,
    forecaster: &mut Forecaster,
    machine: &Machine,
    mut witness: Option<Witness>,
) -> Passes {
    let references = REFERENCES.iter().filter_map(|(name, tolerance)| {
        Some((event::resolve(name, machine).ok()?.pop()?.events.pop()?, *tolerance))
    });
    let references: Vec<(Event, f64)> = references.collect();
    let events: Vec<&Event> =
        request.events.iter().chain(references.iter().map(|(event, _)| event)).collect();
    let mut packer = Packer::new(events, &mut forecaster.boards);
    let mut is_refused = |row: &usize| match &mut witness {
        Some(witness) => {
            let encodings = packer.encodings(&[*row]);
            !encodings.is_empty() && witness(&encodings) != Some(true)
        }
        None => packer.refused[*row],
    };
    let unusable: Vec<usize> = (0..packer.events.len()).filter(&mut is_refused).collect();
    let usable_references: Vec<usize> =
        (request.events.len()..packer.events.len()).filter(|row| !unusable.contains(row)).collect();
    let choices = [request.with_ratios(machine), request.units.clone()].map(|mut units| {
        units.iter_mut().for_each(|unit| unit.rows.retain(|row| !unusable.contains(row)));
        units.retain(|unit| !unit.rows.is_empty());
        units
    });
    let (mut passes, mut reference) = packer.best(&choices, &usable_references);
    if let Some(witness) = witness {
        let rows = |pass: &[Unit]| {
            pass.iter().flat_map(|unit| unit.rows.clone()).chain(reference).collect::<Vec<_>>()
        };
        if !passes.iter().all(|pass| witness(&packer.encodings(&rows(pass))) != Some(false)) {
            packer.witness = Some(witness);
            (passes, reference) = packer.best(&choices, &usable_references);
        }
    }
    Passes {
        passes,
        refused: unusable.into_iter().filter(|row| *row < request.events.len()).collect(),
        reference: reference.map(|row| references[row - request.events.len()].clone()),
        is_guess: packer.is_guess,
    }
}

struct Packer<'a, 'm, 'w> {
    events: Vec<&'a Event>,
    boards: &'a Boards<'m>,
    /// For each row, its needs and the number of the board of each.
    needs: Vec<Vec<(usize, Need)>>,
    refused: Vec<bool>,
    is_guess: bool,
    witness: Option<Witness<'w>>,
    scratch: Vec<Need>,
}

impl<'a, 'm> Packer<'a, 'm, '_> {
    fn new(events: Vec<&'a Event>, boards: &'a mut Boards<'m>) -> Self {
        let (mut needs, mut refused, mut is_guess) = (Vec::new(), Vec::new(), false);
        for event in &events {
            let found: Vec<_> = hardware(event).map(|encoding| boards.need(encoding)).collect();
            refused.push(
                !found.is_empty()
                    && found.iter().all(|need| matches!(need, Err(Obstacle::Refused(_)))),
            );
            is_guess |= found.contains(&Err(Obstacle::Unknown));
            needs.push(found.into_iter().flatten().collect());
        }
        Self { events, boards, needs, refused, is_guess, witness: None, scratch: Vec::new() }
    }

    fn encodings(&self, rows: &[usize]) -> Vec<&'a Encoding> {
        rows.iter().flat_map(|row| hardware(self.events[*row])).collect()
    }

    fn fits(&mut self, rows: impl Iterator<Item = usize> + Clone) -> bool {
        let needs = || rows.clone().flat_map(|row| &self.needs[row]);
        let mut board = needs().map(|(board, _)| *board).min();
        while let Some(current) = board {
            self.scratch.clear();
            self.scratch
                .extend(needs().filter(|(board, _)| *board == current).map(|(_, need)| *need));
            if !self.boards.get(current).runs(&self.scratch) {
                return false;
            }
            board = needs().map(|(board, _)| *board).filter(|board| *board > current).min();
        }
        if self.witness.is_none() {
            return true;
        }
        let encodings = self.encodings(&rows.collect::<Vec<_>>());
        self.witness.as_mut().is_some_and(|witness| witness(&encodings) != Some(false))
    }

    /// Of the ways to bundle the events and the references, the first that needs the fewest passes.
    fn best(
        &mut self,
        choices: &[Vec<Unit>; 2],
        references: &[usize],
    ) -> (Vec<Vec<Unit>>, Option<usize>) {
        let plain = self
            .pack(&choices[1], None, usize::MAX)
            .expect("without a reference there is a packing");
        if plain.len() == 1 {
            return (plain, None);
        }
        let distinct = if choices[0] == choices[1] { &choices[1..] } else { &choices[..] };
        for (reference, units) in
            references.iter().flat_map(|row| distinct.iter().map(move |units| (*row, units)))
        {
            if let Some(passes) = self.pack(units, Some(reference), plain.len()) {
                return (passes, Some(reference));
            }
        }
        (plain, None)
    }

    /// A packing into at most `most` passes, each with room for the reference.
    fn pack(
        &mut self,
        units: &[Unit],
        reference: Option<usize>,
        most: usize,
    ) -> Option<Vec<Vec<Unit>>> {
        let mut pieces = Vec::new();
        for unit in units {
            pieces.extend(self.pieces(unit));
        }
        // So that a pass is also valid as one group, in which `slots` must come first.
        pieces.sort_by_key(|piece| {
            piece
                .rows
                .iter()
                .flat_map(|row| &self.needs[*row])
                .all(|(_, need)| need.metric.is_none())
        });
        let least = self.least(&pieces, reference);
        if least > most
            || !pieces.iter().all(|piece| {
                reference.is_none() || self.fits(piece.rows.iter().copied().chain(reference))
            })
        {
            return None;
        }
        let kinds: Vec<_> = pieces.iter().map(|piece| self.kind(piece)).collect();
        let (mut items, free): (Vec<usize>, Vec<usize>) =
            (0..pieces.len()).partition(|piece| !self.encodings(&pieces[*piece].rows).is_empty());
        items.sort_by_key(|piece| &kinds[*piece]);
        let mut fits = |bin: &[usize]| {
            self.fits(bin.iter().flat_map(|piece| &pieces[*piece].rows).copied().chain(reference))
        };
        let mut bins =
            pack(&items, least, &|a, b| !kinds[a].1.is_empty() && kinds[a] == kinds[b], &mut fits);
        bins.resize(bins.len().max(1), Vec::new());
        bins[0].extend(free);
        bins[0].sort_unstable();
        (bins.len() <= most).then(|| {
            bins.iter()
                .map(|bin| bin.iter().map(|piece| pieces[*piece].clone()).collect())
                .collect()
        })
    }

    /// What a piece asks for, apart from its registers' values. The hardest to place sort first.
    fn kind(&self, piece: &Unit) -> (Reverse<usize>, Vec<impl Ord + use<>>) {
        let kind = |(board, need): &(usize, Need)| {
            let (register, is_limited) = (
                need.register.map(|(register, _)| register.id),
                need.register.is_some() || need.halves,
            );
            let choices = if is_limited {
                need.general.count_ones().min(2)
            } else {
                need.general.count_ones()
            };
            (need.fixed, choices, *board, need.general, register, need.halves, need.metric)
        };
        (
            Reverse(piece.rows.len()),
            piece.rows.iter().flat_map(|row| &self.needs[*row]).map(kind).collect(),
        )
    }

    /// A unit whole if it fits, and else its events one by one. Top-down metrics stay behind `slots`.
    fn pieces(&mut self, unit: &Unit) -> Vec<Unit> {
        if unit.rows.len() == 1 || self.fits(unit.rows.iter().copied()) {
            return vec![unit.clone()];
        }
        let is_led = |row: &usize| {
            *row == unit.rows[0] || self.needs[*row].iter().any(|(_, need)| need.metric.is_some())
        };
        let (led, rest): (Vec<usize>, Vec<usize>) = unit.rows.iter().copied().partition(is_led);
        [led]
            .into_iter()
            .chain(rest.into_iter().map(|row| vec![row]))
            .map(|rows| Unit { rows, bond: Bond::Preferred })
            .collect()
    }

    /// No packing has fewer passes: the events that must share some counters, over their number.
    fn least(&self, pieces: &[Unit], reference: Option<usize>) -> usize {
        let on_general = |row: usize| {
            self.needs[row].iter().filter(|(_, need)| need.fixed == 0 && need.general != 0)
        };
        let needs = || pieces.iter().flat_map(|piece| &piece.rows).flat_map(|row| on_general(*row));
        let mut sets: Vec<(usize, u64)> = needs()
            .filter(|(_, need)| !need.pair)
            .map(|(board, need)| (*board, need.general))
            .collect();
        sets.sort_unstable();
        sets.dedup();
        let passes = |&(board, set): &(usize, u64)| {
            let is_within =
                |(theirs, need): &&(usize, Need)| *theirs == board && need.general & !set == 0;
            let reserved = reference.into_iter().flat_map(on_general).filter(is_within).count();
            needs()
                .filter(is_within)
                .count()
                .div_ceil((set.count_ones() as usize).saturating_sub(reserved).max(1))
        };
        sets.iter().map(passes).max().unwrap_or(1)
    }
}

fn hardware(event: &Event) -> impl Iterator<Item = &Encoding> {
    event.encodings().iter().filter(|encoding| is_hardware(encoding.kind))
}
