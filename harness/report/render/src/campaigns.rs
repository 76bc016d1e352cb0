//! Keeps a campaign when another command comes to its folder.
//!
//! A campaign's hours of work cannot be had again by running a suite. So its state, report,
//! findings and exports are copied to `finished-N` or `stopped-N` in the folder, which is then a
//! campaign's folder in its own right.

use crate::{
    Error,
    folder::{FILES, SUBFOLDERS},
    json,
    ledger::{self, contents_of},
};
use schema::Progress;
use serde::Deserialize;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// The name of the file that holds a campaign's state.
pub const CAMPAIGN_FILE: &str = "campaign.json";
const FINISHED: &str = "finished-";
const STOPPED: &str = "stopped-";

/// All that is needed here of a campaign's state. One that cannot be read is kept all the same.
#[derive(Default, Deserialize)]
struct Outline {
    is_finished: bool,
    progress: Vec<Progress>,
}

/// The copies of earlier campaigns in a folder.
pub fn kept_campaigns(folder: &Path) -> Vec<PathBuf> {
    let is_copy = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        [FINISHED, STOPPED].iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut copies: Vec<_> = entries.filter(is_copy).map(|entry| entry.path()).collect();
    copies.sort();
    copies
}

/// The copy of the campaign in `folder`, which is made unless it is there already. `None` if the
/// folder has no campaign.
pub fn keep_campaign(folder: &Path) -> Result<Option<PathBuf>, Error> {
    let path = folder.join(CAMPAIGN_FILE);
    if !path.is_file() {
        return Ok(None);
    }
    let state = contents_of(&path).unwrap_or_default();
    let is_its_copy = |copy: &PathBuf| {
        let copied = copy.join(CAMPAIGN_FILE);
        copied.metadata().is_ok_and(|it| it.len() == state.len() as u64)
            && contents_of(&copied).as_ref() == Some(&state)
    };
    if let Some(copy) = kept_campaigns(folder).into_iter().find(is_its_copy) {
        return Ok(Some(copy));
    }
    let Outline { is_finished, progress } = serde_json::from_slice(&state).unwrap_or_default();
    let prefix = if is_finished { FINISHED } else { STOPPED };
    let mut places = (1..).map(|number: u32| folder.join(format!("{prefix}{number}")));
    let place = places.find(|place| place.symlink_metadata().is_err()).unwrap_or_default();
    // A campaign that was killed wrote no report, so the one there is an earlier command's.
    let has_report = folder.join(json::FILE_NAME).is_file()
        && json::read(folder).is_ok_and(|report| report.progress == progress);
    copy_campaign(folder, &place, has_report).map_err(Error::io("copy the campaign to", &place))?;
    Ok(Some(place))
}

/// The copy gets its name only when it is complete.
fn copy_campaign(folder: &Path, place: &Path, has_report: bool) -> io::Result<()> {
    let mut names = Vec::from([CAMPAIGN_FILE, ledger::FILE_NAME].map(PathBuf::from));
    names.extend(FILES.iter().filter(|_| has_report).map(|(name, ..)| name.into()));
    let staging = tempfile::Builder::new().prefix(".warpcheck-copy-").tempdir_in(folder)?;
    for subfolder in SUBFOLDERS.iter().filter(|name| folder.join(name).is_dir()) {
        fs::create_dir(staging.path().join(subfolder))?;
        for entry in fs::read_dir(folder.join(subfolder))? {
            names.push(Path::new(subfolder).join(entry?.file_name()));
        }
    }
    for name in names.iter().filter(|name| folder.join(name).is_file()) {
        fs::copy(folder.join(name), staging.path().join(name))?;
    }
    fs::rename(staging.keep(), place)
}
