//! Reads the sections of the manifest that we use, in one pass over its text.

use anyhow::{Result, anyhow, ensure};
use jiter::{JiterError, Peek};

use super::json::{Json, Reader, Text};
use super::node::{Macro, Node};
use crate::text::without_bom;

#[derive(Default)]
pub struct Sections {
    pub metadata: Json,
    /// Sources included.
    pub nodes: Vec<&'static Node>,
    pub disabled: Vec<&'static Node>,
    pub macros: Vec<&'static Macro>,
}

pub fn sections(text: &'static str) -> Result<Sections> {
    let (mut found, mut has_nodes) = (Sections::default(), false);
    let mut reader = Reader::new(without_bom(text));
    let read = reader.object(|reader, key| match key.0 {
        _ if reader.peek()? == Peek::Null => reader.value().map(drop),
        "metadata" => reader.value().map(|metadata| found.metadata = metadata),
        "nodes" | "sources" => {
            has_nodes |= key == "nodes";
            reader.object(|reader, id| read_node(reader, id).map(|node| found.nodes.push(node)))
        }
        "disabled" => reader.object(|reader, id| {
            reader.list(|reader| read_node(reader, id).map(|node| found.disabled.push(node)))
        }),
        "macros" => reader.object(|reader, id| read_macro(reader, id).map(|read| found.macros.push(read))),
        _ => reader.value().map(drop),
    });
    read.and_then(|_| reader.finish())
        .map_err(|error| anyhow!("{} at byte {}", error.error_type, error.index))?;
    ensure!(has_nodes, "it has no `nodes`");
    Ok(found)
}

fn read_node(reader: &mut Reader, id: Text) -> Result<&'static Node, JiterError> {
    let node = Box::leak(Box::new(Node::new(id)));
    let json = reader
        .text_of(|reader| reader.object(|reader, key| reader.value().map(|value| node.set(&key, value))))?;
    if !node.is_generic_test() {
        node.json = json;
    }
    Ok(node)
}

fn read_macro(reader: &mut Reader, id: Text) -> Result<&'static Macro, JiterError> {
    let found = Box::leak(Box::new(Macro { id, ..Macro::default() }));
    reader.object(|reader, key| reader.value().map(|value| found.set(&key, value)))?;
    Ok(found)
}
