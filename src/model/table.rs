//! A table, as far as it is known without asking the warehouse.

/// Something that can have a key: a [`Table`], or a node of a dbt project.
pub trait Named: Copy {
    /// Tells it from all other tables. For a dbt node, this is its `unique_id`.
    fn id(self) -> &'static str;
    /// Catalog, schema and table.
    fn full_name(self) -> [&'static str; 3];
}

#[derive(Debug, Default)]
pub struct Table {
    pub id: &'static str,
    pub name: [&'static str; 3],
    /// The columns that it is known to have.
    pub columns: Vec<&'static str>,
    /// It has no other columns, as under an enforced contract.
    pub lists_all_columns: bool,
    /// RELY or not. These columns are never NULL.
    pub primary_key: Vec<String>,
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Named for &Table {
    fn id(self) -> &'static str {
        self.id
    }

    fn full_name(self) -> [&'static str; 3] {
        self.name
    }
}
