//! Decides whether a campaign is resumed or begun, and keeps the one that it displaces.

use crate::{Error, export, state::State};
use std::path::{Path, PathBuf};

pub(super) struct Opening {
    pub state: State,
    /// Where the folder's earlier campaign now is, if this is another.
    pub kept_in: Option<PathBuf>,
}

/// A campaign with these settings goes on if it was stopped, or if `resumes` asks for it.
pub(super) fn open(folder: &Path, settings: String, resumes: bool) -> Result<Opening, Error> {
    let goes_on = |state: &State| resumes || !state.is_finished;
    let (present, kept) = match State::read(folder)? {
        Some(state) if state.settings == settings && goes_on(&state) => {
            return Ok(Opening { state: state.resumed(), kept_in: None });
        }
        Some(state) if state.settings == settings => (Some(state), None),
        other => (other, furthest_kept(folder, &settings).filter(goes_on)),
    };
    if resumes && kept.is_none() {
        let state = State::path(folder);
        return Err(match present {
            Some(State { settings, .. }) => Error::OtherSettings { state, settings },
            None => Error::NothingToResume(state),
        });
    }
    let kept_in = render::keep_campaign(folder)?;
    if let Some((place, State { causes, .. })) = kept_in.as_ref().zip(present) {
        // The state has every finding, even one whose files were deleted.
        let mut missing = causes.findings().filter(|it| !place.join(&it.reproducer).exists());
        missing.try_for_each(|finding| export::publish(place, &finding, &[]))?;
    }
    Ok(Opening { state: kept.map_or_else(|| State::new(settings), State::resumed), kept_in })
}

fn furthest_kept(folder: &Path, settings: &str) -> Option<State> {
    let copies = render::kept_campaigns(folder);
    let states = copies.iter().filter_map(|copy| State::read(copy).ok().flatten());
    states.filter(|it| it.settings == settings).max_by_key(|it| (it.cases(), it.is_finished))
}
