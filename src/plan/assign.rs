//! How the kernel gives events their counters.
//!
//! On x86 it takes the events with the fewest choices first, ties in order of arrival, and gives
//! each a free fixed counter if it may have one, else its lowest free general one. It never goes
//! back, so it can fail where a perfect matching exists (`perf_assign_events` in
//! `arch/x86/events/core.c`). Arm serves events in order of arrival (`armv8pmu_get_event_idx`).

use crate::machine::ExtraRegister;
use crate::model::Seat;

/// What one event asks of its PMU. In the masks, bit N is counter N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Need {
    pub general: u64,
    pub fixed: u64,
    /// A general counter comes with the next one.
    pub pair: bool,
    /// While it is on the core, each thread has half its general counters.
    pub halves: bool,
    /// The top-down metric that it reads. It takes no counter, and each can be read once.
    pub metric: Option<u8>,
    /// The register for its `config1`, and that value.
    pub register: Option<(ExtraRegister, u64)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// How many events may have a general counter.
    pub cap: u32,
    pub by_weight: bool,
}

/// Why an event was left without a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Clash {
    /// Every counter that it may use is taken.
    Taken,
    Cap,
    Register,
    Metric,
}

/// Calls `seated` for each event that gets a counter, until one does not.
pub(super) fn assign<'a>(
    needs: impl Iterator<Item = &'a Need> + Clone,
    limits: Limits,
    mut seated: impl FnMut(usize, Seat),
) -> Result<(), (usize, Clash)> {
    share_registers(needs.clone()).map_err(|index| (index, Clash::Register))?;
    let mut order: Vec<(usize, &Need)> = needs.enumerate().collect();
    if limits.by_weight {
        order.sort_by_key(|(_, need)| need.general.count_ones() + need.fixed.count_ones());
    }
    let (mut general, mut fixed, mut metrics, mut on_general) = (0u64, 0u64, 0u64, 0);
    for (index, need) in order {
        let free = need.general & !general & if need.pair { !(general >> 1) } else { u64::MAX };
        let seat = match (need.metric, need.fixed & !fixed) {
            (Some(metric), _) if metrics >> metric & 1 == 1 => return Err((index, Clash::Metric)),
            (Some(metric), _) => {
                metrics |= 1 << metric;
                Seat::Metric
            }
            (None, free @ 1..) => {
                fixed |= 1 << free.trailing_zeros();
                Seat::Fixed(free.trailing_zeros())
            }
            _ if free == 0 => return Err((index, Clash::Taken)),
            _ if on_general >= limits.cap => return Err((index, Clash::Cap)),
            _ => {
                let counter = free.trailing_zeros();
                general |= if need.pair { 0b11 } else { 0b01 } << counter;
                on_general += 1;
                if need.pair { Seat::Pair(counter) } else { Seat::General(counter) }
            }
        };
        seated(index, seat);
    }
    Ok(())
}

/// Equal values share a register. An offcore event whose register holds another value moves to
/// the second one (`__intel_shared_reg_get_constraints`). The error is the event left without.
fn share_registers<'a>(needs: impl Iterator<Item = &'a Need>) -> Result<(), usize> {
    let mut held: Vec<(u32, u64)> = Vec::new();
    for (index, (register, value)) in
        needs.enumerate().filter_map(|(index, need)| Some((index, need.register?)))
    {
        let alternate =
            register.alternate_id.filter(|_| value & !register.alternate_valid_mask == 0);
        let is_usable =
            |id: &u32| held.iter().all(|(taken, theirs)| taken != id || *theirs == value);
        let id =
            [Some(register.id), alternate].into_iter().flatten().find(is_usable).ok_or(index)?;
        held.push((id, value));
    }
    Ok(())
}
