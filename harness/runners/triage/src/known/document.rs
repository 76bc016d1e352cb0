//! Writes issues as TOML. What has not changed keeps its place, spelling and comments.

use super::{Issue, Record, Reproducer, VERSION};
use schema::{Finding, Symptom, Tool};
use std::collections::BTreeMap;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TomlError, Value, value};

/// The entry for a campaign's finding, to be appended to a known-issues file.
pub fn entry_for(finding: &Finding, compiler: &Tool) -> String {
    let mut issue = Issue { compilers: vec![compiler.name.clone()], ..Issue::new(finding) };
    issue.add_operations_of(finding);
    issue.set_reproducer(compiler, &compiler.name, finding);
    let mut document = DocumentMut::new();
    edit_tables(&mut document, "issue", &[], &[issue], write_issue);
    format!("\n{document}")
}

/// `text` holds `old`. `new` has the same issues in the same order, and perhaps more.
pub(super) fn rewrite(text: &str, old: &[Issue], new: &[Issue]) -> Result<String, TomlError> {
    let mut document: DocumentMut = text.parse()?;
    set(&mut document["version"], i64::from(VERSION));
    edit_tables(&mut document, "issue", old, new, write_issue);
    Ok(document.to_string())
}

/// Keeps a comment that stands beside the old value.
fn set(item: &mut Item, new: impl Into<Value>) {
    let mut new = new.into();
    if let Some(old) = item.as_value() {
        new.decor_mut().clone_from(old.decor());
    }
    *item = Item::Value(new);
}

/// Rewrites the tables under `key` that differ, and appends those that are new.
fn edit_tables<T: PartialEq>(
    parent: &mut Table,
    key: &str,
    old: &[T],
    new: &[T],
    write: fn(&mut Table, Option<&T>, &T),
) {
    if old == new {
        return;
    }
    let written = parent.remove(key).and_then(|item| item.into_array_of_tables().ok());
    let mut written = written.into_iter().flatten();
    let mut tables = ArrayOfTables::new();
    for (position, item) in new.iter().enumerate() {
        let mut table = written.next().unwrap_or_default();
        if old.get(position) != Some(item) {
            write(&mut table, old.get(position), item);
        }
        // A record is cleared when its last case goes.
        if !table.is_empty() {
            tables.push(table);
        }
    }
    parent.insert(key, Item::ArrayOfTables(tables));
}

fn write_issue(table: &mut Table, old: Option<&Issue>, issue: &Issue) {
    if old.is_none() {
        table["kind"] = value(issue.kind.to_string());
        table["signature"] = value(&issue.signature);
        table["compilers"] = value(Array::new());
        table["reason"] = value(&issue.reason);
        if let Some(example) = &issue.example {
            table["example"] = value(example);
        }
    }
    for (key, before, words) in [
        ("compilers", old.map(|it| &it.compilers), &issue.compilers),
        ("fixed", old.map(|it| &it.fixed), &issue.fixed),
        ("operations", old.map(|it| &it.operations), &issue.operations),
    ] {
        if before.map_or(!words.is_empty(), |before| before != words) {
            edit_list(&mut table[key], words);
        }
    }
    if old.is_some_and(|it| !it.fixed.is_empty()) && issue.fixed.is_empty() {
        table.remove("fixed");
    }
    let (recorded, reproducers) =
        old.map_or((&[][..], &[][..]), |it| (&it.recorded, &it.reproducers));
    edit_tables(table, "recorded", recorded, &issue.recorded, write_record);
    edit_tables(table, "reproducer", reproducers, &issue.reproducers, write_reproducer);
}

fn edit_list(item: &mut Item, words: &[String]) {
    let Some(array) = item.or_insert(value(Array::new())).as_array_mut() else { return };
    array.retain(|it| words.iter().any(|word| it.as_str() == Some(word)));
    for word in words {
        if array.iter().all(|it| it.as_str() != Some(word)) {
            array.push(word);
        }
    }
}

fn write_record(table: &mut Table, old: Option<&Record>, record: &Record) {
    if record.cases.is_empty() && record.files.is_empty() {
        return table.clear();
    }
    if old.is_none() {
        table["compiler"] = value(&record.compiler);
        table["target"] = value(&record.target);
        table["opt"] = value(&record.opt);
        if record.gpu {
            table["gpu"] = value(true);
        }
    }
    write_symptoms(table, "cases", &record.cases);
    write_symptoms(table, "files", &record.files);
}

fn write_symptoms(record: &mut Table, key: &str, symptoms: &BTreeMap<String, Symptom>) {
    let mut table = record.remove(key).and_then(|it| it.into_table().ok()).unwrap_or_default();
    table.retain(|id, _| symptoms.contains_key(id));
    for (id, symptom) in symptoms {
        let symptom = symptom.to_string();
        if table.get(id).and_then(Item::as_str) != Some(&symptom) {
            set(&mut table[id], symptom);
        }
    }
    table.sort_values();
    if !table.is_empty() {
        record.insert(key, Item::Table(table));
    }
}

fn write_reproducer(table: &mut Table, _: Option<&Reproducer>, reproducer: &Reproducer) {
    table["compiler"] = value(&reproducer.compiler);
    table["symptom"] = value(reproducer.symptom.to_string());
    table["case"] = value(&reproducer.case);
}
