//! The search for voxels that fill much of their box, which needs no sorting: a table has the input
//! row at every place in the box.

use super::coords::{Bounds, Coords, DUPLICATE, MAX_AXES, NO_ROW, with_width};
use super::pairs::{Columns, Pairs};
use super::window::Window;
use crate::error::{Place, Result};
use crate::memory::Access;

crate::layout! {
    /// At 20 bytes for a row, it fits in the scratch of a merge.
    struct Scratch(places, rows) {
        table: [u32; places],
        places: [u32; rows],
    }
}

/// Numbers the places in a box.
pub(super) struct Lattice {
    /// What a step along each column adds to a place.
    steps: [i64; MAX_AXES + 1],
    /// The place of a row of zeros.
    origin: i64,
    places: usize,
}

impl Lattice {
    /// The lattice over `bounds`, if `rows` rows fill enough of it for that to beat a merge.
    pub fn new(bounds: &Bounds, rows: usize) -> Option<Self> {
        let (mut steps, mut origin, mut places) = ([0; _], 0, 1i32);
        for (step, &(low, high)) in steps.iter_mut().zip(bounds).rev() {
            *step = i64::from(places);
            origin = i64::wrapping_sub(origin, low.wrapping_mul(*step));
            places = places.checked_mul((high - low + 1).try_into().ok()?)?;
        }
        let places = places as usize;
        (places / 4 <= rows).then_some(Self { steps, origin, places })
    }

    /// Finds the pairs, with the `outputs` as anchors, and counts them even past the capacity.
    #[inline(never)]
    pub fn search(
        &self,
        [inputs, outputs]: [Coords<'_>; 2],
        window: &Window,
        scratch: &mut [u8],
        out: &mut Pairs<'_>,
    ) -> Result<usize> {
        let Scratch { table, places } =
            Scratch::carve(scratch, self.places, inputs.len().max(outputs.len()))?;
        let scales = window.taps.map(|taps| taps.scale);
        if !outputs.is(inputs) {
            self.enter(outputs, scales, places, table)?;
        }
        self.enter(inputs, [1; _], places, table)?;
        let places = self.locate(outputs, scales, places)?;
        let mut count = 0;
        for (offset, end) in out.starts.iter_mut().skip(1).enumerate() {
            let shifts = self.steps.iter().skip(1).zip(window.offset(offset));
            let distance = shifts.map(|(step, shift)| step * shift).sum::<i64>() as u32;
            count = append(table, places, distance, [out.inputs, out.outputs], count);
            *end = count as u32;
        }
        Ok(count)
    }

    /// The place of each row, with its axes times `scales`.
    fn locate<'p>(
        &self,
        coords: Coords<'_>,
        [a, b, c, d]: [i32; MAX_AXES],
        places: &'p mut [u32],
    ) -> Result<&'p [u32]> {
        let mut factors = [1, a, b, c, d];
        factors.iter_mut().zip(self.steps).for_each(|(f, step)| *f = f.wrapping_mul(step as i32));
        with_width!(coords.width(), W => {
            for (place, row) in places.iter_mut().zip(coords.values().as_chunks::<W>().0) {
                let terms = row.iter().zip(factors).map(|(value, by)| value.wrapping_mul(by));
                *place = terms.fold(self.origin as i32, i32::wrapping_add) as u32;
            }
            places.at(..coords.len())
        })
    }

    /// Leaves these rows alone in the table. They must be distinct.
    fn enter(
        &self,
        coords: Coords<'_>,
        scales: [i32; MAX_AXES],
        places: &mut [u32],
        table: &mut [u32],
    ) -> Result {
        table.fill(NO_ROW);
        for (row, &place) in self.locate(coords, scales, places)?.iter().enumerate() {
            if core::mem::replace(table.at_mut(place as usize)?, row as u32) != NO_ROW {
                return Err(DUPLICATE.at(Place::Row(row)));
            }
        }
        Ok(())
    }
}

/// Appends the pairs of one offset to columns that hold `count`, and returns the new count. Pairs
/// past the columns' end are only counted.
#[inline(never)]
fn append(
    table: &[u32],
    places: &[u32],
    distance: u32,
    [inputs, outputs]: Columns<'_>,
    mut count: usize,
) -> usize {
    const RUN: usize = 8;
    let input =
        |place: u32| table.get(place.wrapping_add(distance) as usize).copied().unwrap_or(NO_ROW);
    let mut row = 0;
    // Every row is written and only a pair is kept, since a branch could not be predicted. A run's
    // loads go first, or each would wait for the address of the store before it.
    for run in places.as_chunks::<RUN>().0 {
        let room = |column| <[u32]>::get_mut(column, count..)?.first_chunk_mut::<RUN>();
        let (Some(inputs), Some(outputs)) = (room(inputs), room(outputs)) else { break };
        let mut kept = 0;
        for input in run.map(input) {
            (inputs[kept % RUN], outputs[kept % RUN]) = (input, row as u32);
            kept += usize::from(input != NO_ROW);
            row += 1;
        }
        count += kept;
    }
    for (row, &place) in places.iter().enumerate().skip(row) {
        if let (Some(a), Some(b)) = (inputs.get_mut(count), outputs.get_mut(count)) {
            (*a, *b) = (input(place), row as u32);
        }
        count = count.saturating_add(usize::from(input(place) != NO_ROW));
    }
    count
}
