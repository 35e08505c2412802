//! Lists of ids, as the options of `graflow graph` give them.

use graflow::core::memory::DType;
use graflow::{Context, Error, Result, file, numpy};

/// The ids for each of `count` types or relations.
pub fn lists(
    option: &str,
    given: &[String],
    count: usize,
    find: impl Fn(&str) -> Result<usize>,
) -> Result<Vec<Vec<u32>>> {
    let mut lists = vec![Vec::new(); count];
    for text in given {
        let (at, ids) = match text.rsplit_once(':') {
            Some((name, ids)) => (find(name).within(option)?, ids),
            None if count == 1 => (0, text.as_str()),
            None => {
                return Err(Error::invalid(
                    "put a name and a colon before the ids: the graph has several types",
                ))
                .within(option);
            }
        };
        if file::extension(ids) == "npy" {
            let array = numpy::read_npy(ids)?;
            if array.dtype() == DType::Bool {
                lists[at].extend(
                    (0..)
                        .zip(array.as_slice::<u8>()?)
                        .filter(|(_, set)| **set != 0)
                        .map(|(id, _)| id),
                );
            } else {
                lists[at].extend(array.convert(DType::U32).in_file(ids)?.as_slice::<u32>()?);
            }
            continue;
        }
        for id in ids.split(',').map(str::trim).filter(|id| !id.is_empty()) {
            let bad = |_| {
                Error::invalid(format_args!("{option}: {id:?} is not an id, a whole number from 0"))
            };
            lists[at].push(id.parse().map_err(bad)?);
        }
    }
    Ok(lists)
}
