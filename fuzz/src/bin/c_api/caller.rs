//! A careless C caller. It keeps the rule that the library cannot check: a pointer that is not
//! null has room for the length that goes with it, unless no memory could.

use super::held::Held;
use super::values::Any;
use graflow_fuzz::Choices;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::{Cell, OnceCell, RefCell};
use std::ptr::null_mut;

/// A longer list is passed as null.
const MOST_BYTES: usize = 1 << 19;

/// The numbers from which one call's lengths are made, so that its arguments tend to agree.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub counts: [usize; 4],
    pub bytes: [usize; 2],
}

pub struct Caller<'a> {
    pub choices: Choices<'a>,
    pub sizes: Cell<Sizes>,
    pub held: *mut Held,
    /// The calls that succeeded.
    pub succeeded: RefCell<Vec<&'static str>>,
    /// What frees each handle that is on the heap.
    pub frees: RefCell<Vec<Box<dyn FnOnce()>>>,
    /// Where all files are.
    pub folder: OnceCell<tempfile::TempDir>,
    /// Each is exactly as long as it must be. All live to the end, since handles borrow them.
    buffers: RefCell<Vec<(*mut u8, Layout)>>,
    /// The buffers of the call being prepared, and their lengths.
    current: RefCell<Vec<(*mut u8, usize)>>,
}

impl<'a> Caller<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        let (sizes, succeeded, frees, folder, buffers, current) = Default::default();
        let (choices, held) = (Choices::new(data), null_mut());
        let mut new = Self { choices, sizes, held, succeeded, frees, folder, buffers, current };
        new.held = new.allocate(size_of::<Held>()).cast();
        new
    }

    /// Starts a call.
    pub fn begin(&self) {
        let count = |_| self.choices.integer(12) as usize ^ 3;
        let bytes = |_| match self.choices.byte() {
            ..180 => 1 << 16,
            180..200 => 1 << 19,
            _ => self.choices.below(256) << self.choices.below(8),
        };
        self.sizes.set(Sizes { counts: [(); 4].map(count), bytes: [(); 2].map(bytes) });
        self.current.borrow_mut().clear();
    }

    pub fn any<T: Any>(&self) -> T {
        T::any(self)
    }

    pub fn allocate(&self, bytes: usize) -> *mut u8 {
        let layout = Layout::from_size_align(bytes.max(1), 16).unwrap();
        let start = unsafe { alloc_zeroed(layout) };
        self.buffers.borrow_mut().push((start, layout));
        start
    }

    /// Zeros for the product of `lengths` items, which are sometimes misaligned or null instead.
    fn room<T>(&self, lengths: &[usize]) -> (*mut T, usize) {
        let count = lengths.iter().fold(1usize, |count, &length| count.saturating_mul(length));
        let bytes = count.saturating_mul(size_of::<T>());
        let skip = match self.choices.byte() {
            _ if bytes > isize::MAX as usize => return (self.allocate(0).cast(), 0),
            _ if bytes > MOST_BYTES => return (null_mut(), 0),
            ..248 => 0,
            248..252 => 1,
            _ => return (null_mut(), 0),
        };
        let start = self.allocate(bytes + skip).wrapping_add(skip);
        self.current.borrow_mut().push((start, bytes));
        (start.cast(), count)
    }

    /// A copy of `items`, repeated to fill the product of `lengths`.
    pub fn repeat<T>(&self, items: &[T], lengths: &[usize]) -> *const T {
        let (start, count) = self.room::<T>(lengths);
        for at in (0..count).step_by(items.len().max(1)) {
            let bytes = size_of::<T>() * items.len().min(count - at);
            unsafe { start.add(at).cast::<u8>().copy_from(items.as_ptr().cast(), bytes) };
        }
        start
    }

    pub fn copy<T>(&self, items: &[T]) -> *const T {
        self.repeat(items, &[items.len()])
    }

    /// A copy that is whole, and that no output of any call is given as its memory.
    pub fn guarded<T>(&self, items: &[T]) -> *const T {
        let start = self.allocate(size_of_val(items)).cast::<T>();
        unsafe { start.copy_from(items.as_ptr(), items.len()) };
        start
    }

    /// A list to read.
    pub fn list<T: Any>(&self, lengths: &[usize]) -> *const T {
        let period = if lengths.contains(&0) { 0 } else { 1 + self.choices.below(16) };
        let period = if lengths == [1] { 1 } else { period };
        self.repeat(&(0..period).map(|_| self.any()).collect::<Vec<T>>(), lengths)
    }

    /// A list to write, which is sometimes the memory of an earlier argument.
    pub fn out<T>(&self, lengths: &[usize]) -> *mut T {
        let (start, count) = self.room::<T>(lengths);
        if count == 0 || self.choices.byte() < 248 {
            return start;
        }
        let roomy = |(_, bytes): &(*mut u8, usize)| *bytes >= count * size_of::<T>();
        let earlier: Vec<_> = self.current.borrow().iter().copied().filter(roomy).collect();
        self.choices.pick(&earlier).0.cast()
    }

    /// A handle, or sometimes null or an address that cannot be one.
    pub fn handle<T>(&self, handle: *mut T) -> *mut T {
        match self.choices.byte() {
            ..252 => handle,
            252 | 253 => handle.wrapping_byte_add(1),
            _ => null_mut(),
        }
    }

    /// One of some files, and its length. It may be cut short or altered.
    pub fn file(&self, files: &[&[u8]]) -> (*const std::ffi::c_void, usize) {
        let mut file = self.choices.pick(files).to_vec();
        let edit = [(); 3].map(|()| self.choices.byte());
        match self.choices.below(4) {
            2 => graflow_fuzz::edit(&mut file, &edit),
            3 => file.truncate(usize::from(u16::from_le_bytes([edit[0], edit[1]]))),
            _ => {}
        }
        (self.copy(&file).cast(), file.len())
    }
}

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        self.frees.take().into_iter().for_each(|free| free());
        for (start, layout) in self.buffers.take() {
            unsafe { dealloc(start, layout) };
        }
    }
}

/// One argument or field: `_` is any value, `out` one result, `[a, b]` a list of `a * b` items to
/// read, `{a, b}` such a list to write (bytes, if it is `void`), and anything else is itself.
macro_rules! argument {
    ($caller:ident, _) => { $caller.any() };
    ($caller:ident, out) => { $caller.out(&[1]) };
    ($caller:ident, [$($length:expr),*]) => { $caller.list(&[$($length),*]) };
    ($caller:ident, {$($length:expr),*}) => { $caller.out(&[$($length),*]) };
    ($caller:ident, ($value:expr)) => { $value };
    ($caller:ident, $value:expr) => { $value };
}
pub(super) use argument;
