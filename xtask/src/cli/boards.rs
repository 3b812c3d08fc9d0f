//! `boards`

use super::{Context, table};
use crate::catalog::{Board, Name};
use anyhow::Result;

pub fn run(context: &Context) -> Result<()> {
    let boards = context.catalog()?.boards()?;
    let row = |Board { name, facts, .. }: &Board| {
        let drivers: Vec<_> = facts.opencl_drivers.iter().map(Name::as_str).collect();
        [
            name.to_string(),
            facts.description.clone(),
            facts.cpu.to_string(),
            format!("{} MB", facts.memory_mb),
            drivers.join(", "),
        ]
    };
    context.print(&serde_json::json!({ "boards": boards }), table(boards.iter().map(row)))
}
