//! An edge list as CSV or TSV.

use super::arrays::{PLAIN, nodes_used};
use super::{EdgeList, HeteroGraph};
use crate::{Array, Context, Error, Result};
use graflow_core::hetero::{Feature, MAX_NODE_TYPES, Owner};
use graflow_core::memory::DType;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

/// The columns with a meaning, each under the names that it goes by. Any others are edge features.
const COLUMNS: [&[&str]; 5] = [
    &["src", "src_id", "source", "from"],
    &["dst", "dst_id", "target", "destination", "to"],
    &["src_type"],
    &["relation"],
    &["dst_type"],
];

const MAX_COLUMNS: usize = 4096;

/// A column of numbers, which are integers until one is not.
#[derive(Clone)]
enum Numbers {
    Whole(Vec<i64>),
    Real(Vec<f32>),
}

impl Numbers {
    fn push(&mut self, text: &str) -> Option<()> {
        match self {
            Self::Real(values) => values.push(fast_float2::parse(text).ok()?),
            Self::Whole(values) => match text.parse() {
                Ok(value) => values.push(value),
                Err(_) => {
                    self.make_real();
                    return self.push(text);
                }
            },
        }
        Some(())
    }

    fn make_real(&mut self) {
        if let Self::Whole(values) = self {
            *self = Self::Real(values.iter().map(|&value| value as f32).collect());
        }
    }

    fn to_array(&self) -> Result<Array> {
        match self {
            Self::Whole(values) => Array::from_slice(&[values.len()], values),
            Self::Real(values) => Array::from_slice(&[values.len()], values),
        }
    }
}

fn meaning(name: &str) -> Option<usize> {
    COLUMNS.iter().position(|names| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// numpy and pandas often write ids as floats.
fn node_id(text: &str) -> Option<u32> {
    let whole = |value: &f64| f64::from(*value as u32) == *value;
    text.parse()
        .ok()
        .or_else(|| fast_float2::parse(text).ok().filter(whole).map(|value| value as u32))
}

fn reader(text: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .comment(Some(b'#'))
        .from_reader(text)
}

fn last_line(text: &[u8]) -> String {
    format!("line {}", memchr::memchr_iter(b'\n', text).count() + 1)
}

/// A row that starts with a spreadsheet's error would be skipped as a comment.
fn refuse_error_cells(text: &str) -> Result {
    const ERRORS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];
    for (before, rest) in memchr::memchr_iter(b'#', text.as_bytes()).map(|at| text.split_at(at)) {
        let starts_row = before.is_empty() || before.ends_with(['\n', '\r']);
        if let Some(cell) = ERRORS.iter().find(|&cell| starts_row && rest.starts_with(cell)) {
            let error = Error::invalid(format_args!("{cell:?} is a spreadsheet's error"));
            return Err(error).within(last_line(before.as_bytes()));
        }
    }
    Ok(())
}

/// Reads an edge list. Types and relations are numbered in the order of their names, as
/// `dgl.heterograph` does.
pub fn parse_table(text: &str, separator: u8) -> Result<HeteroGraph> {
    refuse_error_cells(text)?;
    let (mut rows, mut row) = (reader(text.as_bytes(), separator), csv::StringRecord::new());
    let (mut places, mut extras, mut width) = ([None; 5], Vec::<(usize, String)>::new(), None);
    let (mut numbers, mut relations) = (BTreeMap::<[String; 3], usize>::new(), Vec::new());
    let mut key = PLAIN.map(String::from);
    while rows.read_record(&mut row).map_err(Error::invalid)? {
        let Some(used) = (0..row.len()).rfind(|&at| !row[at].trim().is_empty()) else { continue };
        let mut read = || {
            let cell = |at: usize| row.get(at).unwrap_or_default().trim();
            if width.is_none() {
                let headed = fast_float2::parse::<f64, _>(cell(0)).is_err();
                let names: Vec<&str> = match headed {
                    true => (0..=used).map(cell).collect(),
                    false => ["src", "dst", "weight"].into_iter().take(used + 1).collect(),
                };
                (places, extras) = header(&names, separator)?;
                width = Some(names.len());
                if headed {
                    return Ok(());
                }
            }
            if Some(used) >= width {
                return Err(Error::invalid("has more columns than the header names"));
            }
            for (name, place) in key.iter_mut().zip(&places[2..]) {
                if let Some(at) = *place {
                    graflow_core::error::ensure(
                        !cell(at).is_empty(),
                        "a type or a relation has no name",
                    )?;
                    cell(at).clone_into(name);
                }
            }
            let at = numbers.get(&key).copied().unwrap_or_else(|| {
                numbers.insert(key.clone(), relations.len());
                relations.push(([vec![], vec![]], vec![Numbers::Whole(vec![]); extras.len()]));
                relations.len() - 1
            });
            let (ends, features) = &mut relations[at];
            for (ids, text) in ends.iter_mut().zip(places.into_iter().flatten().map(cell)) {
                let bad = || {
                    Error::invalid(format_args!(
                        "\"{text:.40}\" is not a node id, a whole number from 0"
                    ))
                };
                ids.push(node_id(text).ok_or_else(bad)?);
            }
            for (values, (at, name)) in features.iter_mut().zip(&extras) {
                let bad = || {
                    Error::invalid(format_args!(
                        "column {name:?}: \"{:.40}\" is not a number",
                        cell(*at)
                    ))
                };
                values.push(cell(*at)).ok_or_else(bad)?;
            }
            Ok(())
        };
        if let Err(error) = read() {
            // The reader's own count puts a row on the first of the blank lines before it.
            let end = text.as_bytes()[..rows.position().byte() as usize].trim_ascii_end();
            return Err(error).within(last_line(end));
        }
    }
    if relations.is_empty() {
        return width
            .ok_or(Error::invalid("is empty"))
            .and_then(|_| HeteroGraph::homogeneous(0, &[], &[]));
    }
    // A column has one type, or merging the relations would drop it.
    for column in 0..extras.len() {
        if relations.iter().any(|(_, own)| matches!(own[column], Numbers::Real(_))) {
            relations.iter_mut().for_each(|(_, own)| own[column].make_real());
        }
    }
    let lists = numbers.iter().map(|(names, &at)| {
        let [src, dst] = &relations[at].0;
        EdgeList { names: names.each_ref().map(String::as_str), src, dst }
    });
    let lists: Vec<_> = lists.collect();
    let names: BTreeSet<_> = lists.iter().flat_map(|list| [list.names[0], list.names[2]]).collect();
    if names.len() > MAX_NODE_TYPES {
        return Err(graflow_core::Error::capacity("node types", names.len(), MAX_NODE_TYPES).into());
    }
    let types: Vec<_> = names.into_iter().map(|name| (name, nodes_used(&lists, name))).collect();
    let (mut graph, mut arrays) = (HeteroGraph::new(&types, &lists)?, Vec::new());
    for (relation, &at) in numbers.values().enumerate() {
        for (values, (_, name)) in relations[at].1.iter().zip(&extras) {
            arrays.push((Owner::Edges(relation), name.as_str(), values.to_array()?));
        }
    }
    graph.set_features(
        &arrays
            .iter()
            .map(|(owner, name, array)| (*owner, *name, array.view()))
            .collect::<Vec<_>>(),
    )?;
    Ok(graph)
}

/// Where each column with a meaning is, and the places and names of the others.
type Header = ([Option<usize>; 5], Vec<(usize, String)>);

fn header(names: &[&str], separator: u8) -> Result<Header> {
    if names.len() > MAX_COLUMNS {
        return Err(Error::past_limit("the header", MAX_COLUMNS, "columns"));
    }
    let (mut places, mut extras, mut seen) = ([None; 5], Vec::new(), BTreeSet::new());
    // pandas writes its row numbers in a column with no name.
    for (at, &name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let column = meaning(name);
        if !seen.insert(column.map_or(name, |column| COLUMNS[column][0])) {
            return Err(Error::invalid(format_args!("the column {name:?} repeats another")));
        }
        match column {
            Some(column) => places[column] = Some(at),
            None => extras.push((at, name.to_owned())),
        }
    }
    if places[..2].contains(&None) {
        let separator = char::from(separator);
        let rule = format!("an edge list has the columns src and dst, separated by {separator:?}");
        let row = format!("{names:?}");
        return Err(Error::invalid(format_args!("{rule}, but this row holds {row:.200}")));
    }
    Ok((places, extras))
}

/// The features that become columns: one `f32` or `i64` for each edge of every relation.
fn columns(graph: &HeteroGraph) -> Vec<&str> {
    let fits = |Feature { name, tensor }: &Feature<'_>| {
        let plain = meaning(name).is_none() && !name.is_empty() && name.trim() == *name;
        plain && tensor.shape().len() == 1 && matches!(tensor.dtype(), DType::F32 | DType::I64)
    };
    let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
    for (owner, feature) in
        graph.attributes().all().filter(|(owner, f)| matches!(owner, Owner::Edges(_)) && fits(f))
    {
        owners.entry(feature.name).or_default().insert(owner);
    }
    owners
        .into_iter()
        .filter(|(_, owners)| owners.len() == graph.view().size().relations)
        .map(|entry| entry.0)
        .collect()
}

fn lists(graph: &HeteroGraph) -> Vec<EdgeList<'_>> {
    let view = graph.view();
    let relations = view.relations().flatten().zip(graph.triples());
    relations
        .map(|(relation, names)| EdgeList { names, src: relation.src, dst: relation.dst })
        .collect()
}

pub fn loses(graph: &HeteroGraph) -> Option<String> {
    let (attributes, kept, lists) = (graph.attributes(), columns(graph), lists(graph));
    let mut features = attributes.all();
    let feature =
        features.find(|(owner, f)| matches!(owner, Owner::Nodes(_)) || !kept.contains(&f.name));
    let mut types = attributes.type_names().enumerate();
    let short =
        types.find(|&(at, name)| graph.view().num_nodes(at) != Ok(nodes_used(&lists, name)));
    let empty = lists.iter().find(|list| list.src.is_empty() && list.names != PLAIN);
    (feature.map(|(_, feature)| format!("the feature {:?}", feature.name)))
        .or(short.map(|(_, name)| format!("the last nodes of type {name:?}, which have no edges")))
        .or(empty.map(|list| format!("the relation {}, which has no edges", list.names.join("/"))))
}

pub fn write(graph: &HeteroGraph, separator: u8, out: impl Write) -> Result {
    let (lists, features) = (lists(graph), columns(graph));
    let typed = if lists.iter().all(|list| list.names == PLAIN) { 0 } else { 3 };
    let mut out = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
    let names = COLUMNS[..2 + typed].iter().map(|names| names[0]);
    out.write_record(names.chain(features.iter().copied())).map_err(std::io::Error::from)?;
    let all = graph.attributes().all();
    let all: BTreeMap<_, _> = all.map(|(owner, own)| ((owner, own.name), own.tensor)).collect();
    for (at, list) in lists.iter().enumerate() {
        let tensors: Vec<_> = features.iter().map(|&name| all[&(Owner::Edges(at), name)]).collect();
        for (edge, ends) in list.src.iter().zip(list.dst).enumerate() {
            let values = tensors.iter().map(|tensor| {
                match (tensor.values::<f32>(), tensor.values::<i64>()) {
                    (Ok(values), _) => values.get(edge).map(|value| format!("{value:?}")),
                    (_, values) => values.ok()?.get(edge).map(|value| value.to_string()),
                }
            });
            out.serialize((ends, &list.names[..typed], values.collect::<Vec<_>>()))
                .map_err(std::io::Error::from)?;
        }
    }
    Ok(out.flush()?)
}
