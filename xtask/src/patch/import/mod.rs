//! `patch import`: turns patches, in whatever form they arrive, into ones that quilt can push.
//!
//! ```text
//! input -> piece (text, mail, thread, message, svn)    the layers come off
//!       -> fit (omitted, diffstat, paths)              each patch finds its files
//!            sound:   twins                            and its hunks their places
//!            damaged: recover (sketch, align, choose, rebuild, indent, proof)
//!       -> importer (series, packaging)                into the stack, or into a layout
//! ```
//!
//! Nothing is written until every patch has its place. A result that rests on a guess comes with a
//! *doubt*, and one doubt sends the whole import to a person in place of the stack.

mod align;
mod choose;
mod describe;
mod diffstat;
mod explain;
mod fit;
mod importer;
mod indent;
mod input;
mod layout;
mod mail;
mod message;
mod omitted;
mod origin;
mod packaging;
mod paths;
mod piece;
mod portable;
mod proof;
mod rebuild;
mod recover;
mod recursive;
mod report;
mod series;
mod sketch;
mod svn;
mod text;
mod thread;
mod twins;

pub use importer::Importer;
pub use input::Place;
pub use omitted::require_complete;
pub use report::{Imported, Outcome};

use super::apply::{self, Fate};
use super::diff::Diff;
use super::pattern::pattern;
use super::session::Session;
use super::source::Source;
use super::worktree;
use crate::support::error::Hint;
use anyhow::{Context, Result};
use fit::Parsed;
use input::Input;
use piece::Piece;

enum Work {
    Patches(Vec<Parsed>),
    Series(input::Series),
}

/// Finds the place of every patch at `places`. [`Importer::store`] then appends them to the stack.
pub fn settle<'a>(session: &'a Session, places: &[Place]) -> Result<Importer<'a>> {
    let Session { fetcher, catalog, recipe, stack, .. } = session;
    worktree::require_saved(catalog, &recipe.source.owner)?;
    let diffs = apply::diffs(stack)?;
    let (mut wanted, mut work) = (apply::touched(&diffs), Vec::new());
    for place in places {
        work.push(match place.read(fetcher)? {
            Input::Text(piece) => {
                let patches = parse(piece).with_context(|| place.to_string())?;
                wanted.extend(patches.iter().flat_map(Parsed::candidates));
                Work::Patches(patches)
            }
            Input::Series(series) => {
                for (entry, piece) in &series.entries {
                    wanted
                        .extend(parse(piece.clone()).iter().flatten().flat_map(Parsed::candidates));
                    wanted
                        .extend(Diff::parse(&piece.text, entry.strip).iter().flat_map(Diff::paths));
                }
                Work::Series(series)
            }
        });
    }
    let mut source = Source::new(fetcher, recipe)?;
    source.load(&wanted)?;
    let mut tree = source.tree();
    for (patch, diff) in stack.patches.iter().zip(&diffs) {
        if let failed @ Fate::Failed(_) = apply::push(&mut tree, diff)? {
            failed.require(stack, patch)?;
        }
    }
    let mut importer = Importer::new(session, source, tree);
    for (place, work) in places.iter().zip(work) {
        match work {
            Work::Patches(patches) => {
                importer.add_patches(patches).with_context(|| place.to_string())?
            }
            Work::Series(series) => importer.add_series(&place.to_string(), series)?,
        }
    }
    Ok(importer)
}

fn parse(piece: Piece) -> Result<Vec<Parsed>> {
    let pieces = piece.peel().hint(explain::WHOLE)?;
    let count = pieces.len();
    pieces
        .into_iter()
        .zip(1..)
        .map(|(piece, number)| one_of(Parsed::new(piece), number, count))
        .collect()
}

/// Says which patch of several an error is about.
fn one_of<T>(result: Result<T>, number: usize, count: usize) -> Result<T> {
    if count == 1 { result } else { result.with_context(|| format!("patch {number} of {count}")) }
}
