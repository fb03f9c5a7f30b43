//! Lists and dicts that macros can change in place, which minijinja's own cannot be.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

const LONGEST: usize = 100_000;

/// A list keeps its positions as keys.
#[derive(Debug)]
struct Mutable {
    is_list: bool,
    entries: Mutex<Vec<(Value, Value)>>,
}

/// The `mutable` filter. Other objects, such as relations, pass unchanged.
pub fn mutable(value: Value) -> Result<Value, Error> {
    let is_list = value.kind() == ValueKind::Seq;
    let is_dict = value.kind() == ValueKind::Map && value.to_string().starts_with('{');
    if !(is_list || is_dict) || value.downcast_object_ref::<Mutable>().is_some() {
        return Ok(value);
    }
    let mutable = Mutable { is_list, entries: Mutex::default() };
    mutable.add_all(&value)?;
    Ok(Value::from_object(mutable))
}

impl Mutable {
    fn entries(&self) -> MutexGuard<'_, Vec<(Value, Value)>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_all(&self, other: &Value) -> Result<(), Error> {
        for item in other.try_iter()?.take(LONGEST).collect::<Vec<_>>() {
            let value = if self.is_list { item.clone() } else { other.get_item(&item)? };
            self.add((!self.is_list).then_some(item), value)?;
        }
        Ok(())
    }

    fn add(&self, key: Option<Value>, value: Value) -> Result<(), Error> {
        // A list inside itself would never finish printing.
        let value = match value.downcast_object_ref::<Self>() {
            Some(inner) if inner.is_list => inner.entries().iter().map(|entry| entry.1.clone()).collect(),
            Some(inner) => Value::from_pairs(inner.entries().clone()),
            None => value,
        };
        let mut entries = self.entries();
        let position = entries.len();
        match key.as_ref().and_then(|key| entries.iter_mut().find(|entry| entry.0 == *key)) {
            Some(entry) => entry.1 = value,
            None if position < LONGEST => entries.push((key.unwrap_or(position.into()), value)),
            None => return Err(Error::new(ErrorKind::InvalidOperation, "a list grows without end")),
        }
        Ok(())
    }
}

impl Object for Mutable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.is_list { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let entries = self.entries();
        let entry =
            if self.is_list { entries.get(key.as_usize()?) } else { entries.iter().find(|e| e.0 == *key) };
        entry.map(|entry| entry.1.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let items = |entry: &(Value, Value)| if self.is_list { entry.1.clone() } else { entry.0.clone() };
        Enumerator::Values(self.entries().iter().map(items).collect())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        match (method, arguments) {
            ("append", [item]) => self.add(None, item.clone())?,
            ("extend" | "update", [other]) => self.add_all(other)?,
            _ => return Err(Error::from(ErrorKind::UnknownMethod)),
        }
        Ok(Value::from(()))
    }
}
