//! Items into the fewest bins, where only a test can tell whether a bin's items fit.

/// Up to this many items the search for a better packing than the first is tried...
const SEARCHED: usize = 24;
/// ...for this many tests, which is enough to finish on small cases.
const BUDGET: usize = 20_000;

/// `items` come hardest first, and each fits alone. A bin lists its items in rising order.
/// No packing has fewer than `least` bins, so one with that many ends the search.
pub(super) fn pack(
    items: &[usize],
    least: usize,
    are_alike: &dyn Fn(usize, usize) -> bool,
    fits: &mut dyn FnMut(&[usize]) -> bool,
) -> Vec<Vec<usize>> {
    let mut search = Search { fits, bins: Vec::new(), budget: BUDGET };
    let mut first_open = 0;
    for (index, item) in items.iter().enumerate() {
        // The bins that turned the last item away would turn its like away too.
        if index == 0 || !are_alike(items[index - 1], *item) {
            first_open = 0;
        }
        let count = search.bins.len();
        first_open = (first_open..count).find(|bin| search.try_add(*bin, *item)).unwrap_or(count);
        if first_open == count {
            search.bins.push(vec![*item]);
        }
    }
    let mut best = std::mem::take(&mut search.bins);
    search.budget = BUDGET;
    while items.len() <= SEARCHED
        && best.len() > least.max(1)
        && search.complete(items, best.len() - 1)
    {
        best = std::mem::take(&mut search.bins);
    }
    best.sort_unstable();
    best
}

struct Search<'a> {
    fits: &'a mut dyn FnMut(&[usize]) -> bool,
    bins: Vec<Vec<usize>>,
    budget: usize,
}

impl Search<'_> {
    fn try_add(&mut self, bin: usize, item: usize) -> bool {
        let bin = &mut self.bins[bin];
        let position = bin.partition_point(|other| *other < item);
        bin.insert(position, item);
        self.budget = self.budget.saturating_sub(1);
        let fits = (self.fits)(bin);
        if !fits {
            bin.remove(position);
        }
        fits
    }

    /// Whether the bins so far can take `items` too, growing to at most `most`.
    fn complete(&mut self, items: &[usize], most: usize) -> bool {
        let Some((item, rest)) = items.split_first() else { return true };
        for bin in 0..self.bins.len() {
            if self.budget > 0 && self.try_add(bin, *item) {
                if self.complete(rest, most) {
                    return true;
                }
                self.bins[bin].retain(|other| other != item);
            }
        }
        // Empty bins are all alike, so only one is tried.
        if self.budget > 0 && self.bins.len() < most {
            self.bins.push(vec![*item]);
            if self.complete(rest, most) {
                return true;
            }
            self.bins.pop();
        }
        false
    }
}
