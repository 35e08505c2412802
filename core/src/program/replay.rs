//! Expanding layers with no recursion, for a device's small stack.
//!
//! A hook of an operator, such as `expand`, emits calls that have hooks of their own, and any of
//! those calls may run a kernel on constants. On a host these simply nest. Here a hook that emits a
//! call is stopped with an error, and the call waits in the program's memory. One loop adds it, logs
//! its results, and runs the hook again from its start, which is now given the logged results.

use super::call::CallView;
use super::emit::Added;
use super::storage::PENDING;
use super::{Call, Identity, Outputs, Program, Value};
use crate::cpu::SMALL;
use crate::error::{Error, Result, ensure};
use crate::memory::{Access, Padded};
use crate::model::format::{NONE, Span};
use bytemuck::{Pod, Zeroable, must_cast, must_cast_slice};

const STOPPED: Error = Error::internal("a hook went on after it was stopped");

/// A hook that has yet to finish. The inputs and attributes of its call follow it, and then its
/// log. An entry of that is how many values the program then had, a count, and so many results.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Level {
    /// Where the level that emitted the call begins.
    outer: u32,
    /// The call's operator. The first level has no call.
    operator: u32,
    inputs: u32,
    attributes: u32,
    scope: Span,
    /// How many values the program had at its start.
    values: u32,
}

type Words = [u32; size_of::<Level>() / 4];

/// A stack of [`Level`]s.
pub(super) struct Pending<'a> {
    words: Padded<'a, u32>,
    /// Where the innermost level begins.
    top: usize,
    /// The next entry of its log.
    next: usize,
    /// A hook sees only the values that it saw when it first came this far.
    pub visible: usize,
    in_hook: bool,
    stopped: bool,
    enabled: bool,
}

impl<'a> Pending<'a> {
    pub fn new(words: &'a mut [u32]) -> Self {
        let (words, visible) = (Padded::new(PENDING, words), usize::MAX);
        Self { words, top: 0, next: 0, visible, in_hook: false, stopped: false, enabled: SMALL }
    }

    /// The innermost level, and what follows it.
    fn top(&self) -> Result<(&Level, &[u32])> {
        let split = self.words.get(self.top..).and_then(<[u32]>::split_first_chunk);
        let (level, rest): (&Words, _) = split.ok_or(Error::internal("pending call"))?;
        Ok((bytemuck::must_cast_ref(level), rest))
    }

    fn seek(&mut self, next: usize, values: u32) {
        self.next = next;
        self.visible = if next < self.words.len() { values as usize } else { usize::MAX };
    }
}

impl<'a> Program<'a> {
    /// Expands layers as a bare-metal target always does, to test an [`Operator`](super::Operator)
    /// of your own on a host. The image is the same.
    pub fn replay_hooks(&mut self) {
        self.pending.enabled = true;
    }

    pub(super) fn replays(&self) -> bool {
        SMALL || self.pending.enabled
    }

    /// Runs `hook` so that the calls which it emits are added beside its frames, not below them.
    /// It may be run many times, so it must change nothing else until after its last call.
    #[inline(always)]
    pub(crate) fn beside<T>(&mut self, mut hook: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        if !self.replays() {
            return hook(self);
        }
        self.open_first()?;
        loop {
            let result = self.run_hook(&mut hook);
            if !self.pending.stopped {
                return result;
            }
            self.settle()?;
        }
    }

    /// Fails if the hook that has just returned was stopped, and hid that.
    pub(super) fn ensure_finished(&self) -> Result {
        if self.pending.stopped { Err(STOPPED) } else { Ok(()) }
    }

    /// The results of `call`, if they are logged. If not, it stops the hook.
    pub(super) fn request(&mut self, call: &Call<'a>) -> Result<Outputs> {
        if self.pending.in_hook { self.request_in_hook(call) } else { self.request_outside(call) }
    }

    #[inline(never)]
    fn request_outside(&mut self, call: &Call<'a>) -> Result<Outputs> {
        self.beside(|program| program.request_in_hook(call))
    }

    #[inline(never)]
    fn request_in_hook(&mut self, call: &Call<'a>) -> Result<Outputs> {
        if let Some(results) = self.logged()? {
            return Outputs::new(must_cast_slice(results));
        }
        let operator = self.name_call(call)?;
        self.open(operator, &call.inputs, &call.words)?;
        self.pending.stopped = true;
        Err(STOPPED)
    }

    /// Makes a change that is not a call, unless an earlier run of this hook has.
    #[inline]
    pub(super) fn once(&mut self, change: impl FnOnce(&mut Self) -> Result<u32>) -> Result<u32> {
        let in_hook = self.pending.in_hook;
        if in_hook && let Some(results) = self.logged()? {
            return results.at(0).copied();
        }
        // Its own parts are not logged.
        self.pending.in_hook = false;
        let result = change(self);
        self.pending.in_hook = in_hook;
        if in_hook {
            self.log(&[Value(result?)])?;
        }
        result
    }

    /// `.ci/stack.py` knows by this name that all below it is in a hook.
    #[inline(never)]
    fn run_hook<T>(&mut self, hook: &mut impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        self.rewind()?;
        let result = hook(self);
        (self.pending.in_hook, self.pending.visible) = (false, usize::MAX);
        result
    }

    /// Adds the call that stopped the first level's hook, and all that it expands into.
    #[inline(never)]
    fn settle(&mut self) -> Result {
        while self.pending.top != 0 {
            if let Some(hash) = self.advance()? {
                self.fold(hash)?;
                self.close_node()?;
            }
        }
        Ok(())
    }

    /// Takes the innermost call as far as it goes. Returns its hash if it is now to be folded.
    #[inline(never)]
    fn advance(&mut self) -> Result<Option<u32>> {
        let call = &mut Call::empty(&Identity);
        self.copy_top(call)?;
        let expanded = self.run_hook(&mut |program| program.expand(call));
        if self.pending.stopped { Ok(None) } else { self.finish(call, &expanded) }
    }

    #[inline(never)]
    fn copy_top(&self, call: &mut Call<'a>) -> Result {
        let (level, rest) = self.pending.top()?;
        let operator = *self.operators.at(level.operator as usize)?;
        let inputs = must_cast_slice(rest.at(..level.inputs as usize)?);
        let words = rest.at(inputs.len()..)?.at(..level.attributes as usize)?;
        call.copy_from(&CallView { operator, inputs, words })
    }

    /// The rest of [`advance`](Self::advance), once the call's hook has run to its end.
    #[inline(never)]
    fn finish(
        &mut self,
        call: &Call<'a>,
        expanded: &Result<Option<Outputs>>,
    ) -> Result<Option<u32>> {
        match (*expanded)? {
            Some(outputs) => self.close(&outputs)?,
            None => match self.push_node(self.pending.top()?.0.operator, call)? {
                Added::Node(node) => self.close(&self.results(node)?)?,
                Added::Foldable { hash } => return Ok(Some(hash)),
            },
        }
        Ok(None)
    }

    #[inline(never)]
    fn open_first(&mut self) -> Result {
        ensure(!self.pending.in_hook, "an operator cannot differentiate or compile its program")?;
        self.pending.words.truncate(0);
        self.open(NONE, &[], &[])
    }

    fn open(&mut self, operator: u32, inputs: &[Value], attributes: &[u32]) -> Result {
        let pending = &mut self.pending;
        let level = Level {
            outer: pending.top as u32,
            operator,
            inputs: inputs.len() as u32,
            attributes: attributes.len() as u32,
            scope: self.scope,
            values: self.values.len() as u32,
        };
        let start = pending.words.len();
        for part in [&must_cast::<_, Words>(level)[..], must_cast_slice(inputs), attributes] {
            pending.words.extend_from_slice(part)?;
        }
        pending.top = start;
        Ok(())
    }

    /// Drops the innermost level, and logs its results in the one before.
    #[inline(never)]
    fn close(&mut self, results: &[Value]) -> Result {
        let outer = self.pending.top()?.0.outer as usize;
        self.pending.words.truncate(core::mem::replace(&mut self.pending.top, outer));
        self.log(results)
    }

    #[inline(never)]
    fn close_node(&mut self) -> Result {
        self.close(&self.results(self.nodes.len().wrapping_sub(1))?)
    }

    /// Goes back to the start of the innermost hook.
    #[inline(never)]
    fn rewind(&mut self) -> Result {
        let level = *self.pending.top()?.0;
        let call = size_of::<Level>() / 4 + (level.inputs + level.attributes) as usize;
        self.pending.seek(self.pending.top + call, level.values);
        (self.pending.in_hook, self.pending.stopped) = (true, false);
        self.scope = level.scope;
        self.blamed = self.operators.get(level.operator as usize).copied();
        Ok(())
    }

    #[inline(never)]
    fn log(&mut self, results: &[Value]) -> Result {
        let pending = &mut self.pending;
        pending.words.extend_from_slice(&[self.values.len() as u32, results.len() as u32])?;
        pending.words.extend_from_slice(must_cast_slice(results))?;
        pending.next = pending.words.len();
        Ok(())
    }

    /// Takes the next entry of the log, if there is one.
    #[inline(never)]
    fn logged(&mut self) -> Result<Option<&[u32]>> {
        self.ensure_finished()?;
        let start = self.pending.next + 2;
        let Some(&[values, count]) = self.pending.words.get(start - 2..start) else {
            return Ok(None);
        };
        self.pending.seek(start + count as usize, values);
        self.pending.words.at(start..self.pending.next).map(Some)
    }
}
