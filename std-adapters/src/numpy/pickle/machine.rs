//! The opcodes of pickle protocols 0 to 5, named as in Python's `pickletools`.

use super::{Global, Id, MAX_PICKLE_DEPTH, MAX_PICKLE_OBJECTS, Object, Pickle, Unknown};
use super::{malformed, text};
use crate::{Context, Error, Result};
use graflow_core::memory::{Cursor, Element};

struct Machine<'a> {
    cursor: Cursor<'a>,
    pickle: Pickle<'a>,
    unknown: Unknown,
    stack: Vec<Id>,
    /// The stack's height at each open MARK.
    marks: Vec<usize>,
    memo: Vec<Option<Id>>,
}

impl<'a> Pickle<'a> {
    /// Decodes `file` up to its first STOP.
    pub fn parse(file: &'a [u8], unknown: Unknown) -> Result<Self> {
        let pickle = Pickle { objects: Vec::new(), root: 0, unknown: None };
        let (cursor, stack, marks, memo) = (Cursor::new(file), Vec::new(), Vec::new(), Vec::new());
        let mut machine = Machine { cursor, pickle, unknown, stack, marks, memo };
        loop {
            let start = machine.cursor.offset();
            match machine.step() {
                Ok(None) => {}
                Ok(Some(root)) => return Ok(Self { root, ..machine.pickle }),
                // The cursor's own errors already have their place.
                Err(error) if error.core().is_some() => return Err(error),
                error => _ = error.within(format_args!("byte {start}"))?,
            }
        }
    }
}

impl<'a> Machine<'a> {
    /// Runs one opcode. STOP gives the result.
    fn step(&mut self) -> Result<Option<Id>> {
        match self.read::<u8>()? {
            b'.' => return self.pop().map(Some),
            0x80 /* PROTO */ => match self.read::<u8>()? {
                0..=5 => {}
                later => return Err(Error::unsupported(format_args!("pickle protocol {later}"))),
            },
            0x95 /* FRAME */ => _ = self.read::<u64>()?,
            b'(' /* MARK */ if self.marks.len() < MAX_PICKLE_DEPTH => self.marks.push(self.stack.len()),
            b'(' => return Err(past_limit("levels of nesting", MAX_PICKLE_DEPTH)),
            b'0' /* POP */ => _ = self.pop()?,
            b'1' /* POP_MARK */ => _ = self.pop_marked()?,
            b'2' /* DUP */ => self.stack.push(self.top()?),
            code @ (b'p' | b'q' | b'r' | 0x94) /* PUT, BINPUT, LONG_BINPUT, MEMOIZE */ => {
                let key = if code == 0x94 { self.memo.len() } else { self.memo_key(code - b'p')? };
                if key >= MAX_PICKLE_OBJECTS {
                    return Err(past_limit("memo entries", MAX_PICKLE_OBJECTS));
                }
                self.memo.resize(self.memo.len().max(key + 1), None);
                self.memo[key] = Some(self.top()?);
            }
            code @ (b'g' | b'h' | b'j') /* GET, BINGET, LONG_BINGET */ => {
                let key = self.memo_key(code - b'g')?;
                let found = self.memo.get(key).copied().flatten();
                self.stack.push(found.ok_or_else(|| malformed("memo reference"))?);
            }
            b'a' /* APPEND */ => self.pop_many(1).and_then(|items| self.extend(items))?,
            b's' /* SETITEM */ => self.pop_many(2).and_then(|items| self.extend(items))?,
            b'e' | b'u' | 0x90 /* APPENDS, SETITEMS, ADDITEMS */ => {
                self.pop_marked().and_then(|items| self.extend(items))?;
            }
            // The object may be in the memo already, so it changes in place.
            b'b' /* BUILD */ => {
                let (built, target) = (self.pop()?, self.top()?);
                if let Object::Call { state, .. } = &mut self.pickle.objects[target as usize] {
                    *state = Some(built);
                }
            }
            code => {
                let object = self.object(code)?;
                if self.pickle.objects.len() >= MAX_PICKLE_OBJECTS {
                    return Err(past_limit("objects", MAX_PICKLE_OBJECTS));
                }
                self.stack.push(self.pickle.objects.len() as Id);
                self.pickle.objects.push(object);
            }
        }
        Ok(None)
    }

    /// Runs an opcode that makes an object.
    fn object(&mut self, code: u8) -> Result<Object<'a>> {
        Ok(match code {
            b'N' /* NONE */ => Object::Other,
            b'F' /* FLOAT */ => self.line().map(|_| Object::Other)?,
            b'G' /* BINFLOAT */ => self.read::<u64>().map(|_| Object::Other)?,
            0x88 | 0x89 /* NEWTRUE, NEWFALSE */ => Object::Integer((code == 0x88).into()),
            b'I' | b'L' /* INT, LONG */ => text::integer(self.line()?).map_or(Object::Other, Object::Integer),
            b'J' /* BININT */ => Object::Integer(self.read::<i32>()?.into()),
            b'K' /* BININT1 */ => Object::Integer(self.read::<u8>()?.into()),
            b'M' /* BININT2 */ => Object::Integer(self.read::<u16>()?.into()),
            0x8a /* LONG1 */ => long(self.counted::<u8>()?),
            0x8b /* LONG4 */ => long(self.counted::<u32>()?),
            b'S' /* STRING */ => Object::Bytes(text::quoted(self.line()?)?.into()),
            b'U' | b'C' /* SHORT_BINSTRING, SHORT_BINBYTES */ => Object::Bytes(self.counted::<u8>()?.into()),
            b'T' | b'B' /* BINSTRING, BINBYTES */ => Object::Bytes(self.counted::<u32>()?.into()),
            0x8e | 0x96 /* BINBYTES8, BYTEARRAY8 */ => Object::Bytes(self.counted::<u64>()?.into()),
            b'V' /* UNICODE */ => Object::Text(text::raw_unicode(self.raw_line()?)?.into()),
            0x8c /* SHORT_BINUNICODE */ => Object::Text(self.counted::<u8>()?.into()),
            b'X' /* BINUNICODE */ => Object::Text(self.counted::<u32>()?.into()),
            0x8d /* BINUNICODE8 */ => Object::Text(self.counted::<u64>()?.into()),
            b')' | b']' | 0x8f /* EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET */ => Object::Sequence(Vec::new()),
            b't' | b'l' | 0x91 /* TUPLE, LIST, FROZENSET */ => Object::Sequence(self.pop_marked()?),
            0x85..=0x87 /* TUPLE1 to TUPLE3 */ => Object::Sequence(self.pop_many((code - 0x84).into())?),
            b'}' /* EMPTY_DICT */ => Object::Dict(Vec::new()),
            b'd' /* DICT */ => Object::Dict(self.pop_marked()?),
            b'Q' /* BINPERSID */ => Object::Persistent(self.pop()?),
            b'c' /* GLOBAL */ => {
                let [module, name] = [self.line()?, self.line()?].map(String::from_utf8_lossy);
                self.global(&module, &name)?
            }
            0x93 /* STACK_GLOBAL */ => {
                let names = [self.pop()?, self.pop()?].map(|id| self.pickle.name(id).map(String::from));
                let [Some(name), Some(module)] = names else { return Err(malformed("global")) };
                self.global(&module, &name)?
            }
            b'R' | 0x81 /* REDUCE, NEWOBJ */ => self.call()?,
            0x97 | 0x98 /* NEXT_BUFFER, READONLY_BUFFER */ => {
                return Err(Error::unsupported("out-of-band buffers: the data is not in the file"));
            }
            _ => return Err(Error::unsupported(format_args!("pickle opcode {code:#04x}"))),
        })
    }

    fn global(&mut self, module: &str, name: &str) -> Result<Object<'a>> {
        let known = Global::find(module, name);
        if known.is_none() {
            let name = format!("global {module:.80}.{name:.80}");
            if self.unknown == Unknown::Refuse {
                return Err(Error::unsupported(name));
            }
            self.pickle.unknown.get_or_insert(name);
        }
        Ok(Object::Global(known.unwrap_or(Global::Unknown)))
    }

    fn call(&mut self) -> Result<Object<'a>> {
        let (arguments, function) = (self.pop()?, self.pop()?);
        match (self.pickle.get(function), self.pickle.sequence(arguments)) {
            (Object::Global(Global::OrderedDict), Some([])) => Ok(Object::Dict(Vec::new())),
            (&Object::Global(function), _) => Ok(Object::Call { function, arguments, state: None }),
            _ if self.unknown == Unknown::Tolerate => Ok(Object::Other),
            _ => Err(malformed("call")),
        }
    }

    fn extend(&mut self, more: Vec<Id>) -> Result {
        let target = self.top()?;
        match &mut self.pickle.objects[target as usize] {
            Object::Sequence(items) | Object::Dict(items) => items.extend(more),
            _ if self.unknown == Unknown::Tolerate => {}
            _ => return Err(malformed("container")),
        }
        Ok(())
    }

    fn read<T: Element>(&mut self) -> Result<T> {
        Ok(self.cursor.read("pickle")?)
    }

    /// Bytes that follow their count.
    fn counted<T: Element + Into<u64>>(&mut self) -> Result<&'a [u8]> {
        let count = self.read::<T>()?.into();
        Ok(self.cursor.bytes("pickle", count)?)
    }

    fn raw_line(&mut self) -> Result<&'a [u8]> {
        let end = memchr::memchr(b'\n', self.cursor.rest()).unwrap_or(self.cursor.rest().len());
        Ok(&self.cursor.bytes("pickle", end as u64 + 1)?[..end])
    }

    /// A line that cannot end in a carriage return of its own.
    fn line(&mut self) -> Result<&'a [u8]> {
        match self.raw_line()? {
            [.., b'\r'] => Err(Error::invalid(
                "the pickle has CRLF line ends: it was written or copied in text mode",
            )),
            line => Ok(line),
        }
    }

    /// A key as a line (form 0), a byte (form 1) or four bytes.
    fn memo_key(&mut self, form: u8) -> Result<usize> {
        let key = match form {
            0 => text::integer(self.line()?).and_then(|key| key.try_into().ok()),
            1 => Some(self.read::<u8>()?.into()),
            _ => Some(self.read::<u32>()? as usize),
        };
        key.ok_or_else(|| malformed("memo key"))
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(|| malformed("stack"))
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(|| malformed("stack"))
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).ok_or_else(|| malformed("stack"))?;
        Ok(self.stack.drain(start..).collect())
    }

    fn pop_marked(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(|| malformed("mark"))?)
    }
}

/// A little-endian two's complement integer of any length.
fn long(bytes: &[u8]) -> Object<'static> {
    let sign = -i64::from(bytes.last().is_some_and(|&high| high >= 0x80));
    let number = || bytes.iter().rfold(sign, |number, &byte| number << 8 | i64::from(byte));
    if bytes.len() > 8 { Object::Other } else { Object::Integer(number()) }
}

fn past_limit(what: &str, limit: usize) -> Error {
    Error::past_limit("the pickle", limit, what)
}
