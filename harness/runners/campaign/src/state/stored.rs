//! `campaign.json`.
//!
//! These types, and those of the report that they hold, are the stored format: a field may be
//! added with a default, and none may be renamed or removed. The campaign's own types may change
//! freely.

use super::State;
use crate::{
    Error,
    causes::{Cause, Causes, Form},
};
use files::Mib;
use schema::{CaseResult, Finding, Progress, Verdict};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const VERSION: u32 = 1;
const LIMIT: Mib = Mib(384);

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct StoredState {
    version: u32,
    settings: String,
    is_finished: bool,
    next_batch: u64,
    #[serde(default)]
    next_case: u64,
    seconds: f64,
    verdicts: BTreeMap<Verdict, u64>,
    features: BTreeMap<String, u64>,
    progress: Vec<Progress>,
    /// By the id of their finding.
    causes: BTreeMap<String, StoredCause>,
    listed: Vec<CaseResult>,
    #[serde(default)]
    panics: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
struct StoredCause {
    finding: Finding,
    reproducer: String,
    is_named_by_reduction: bool,
    reductions: u32,
    forms: Vec<StoredForm>,
}

#[derive(Serialize, Deserialize)]
struct StoredForm {
    /// As in a known issue's `operations`.
    ingredients: String,
    batch: u64,
}

impl State {
    pub(crate) fn path(folder: &Path) -> PathBuf {
        folder.join(render::CAMPAIGN_FILE)
    }

    /// `None` if the folder has no campaign.
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>, Error> {
        let path = Self::path(folder);
        let refusal = |why: String| Error::BadState { state: path.clone(), why };
        if !path.is_file() {
            return Ok(None);
        }
        let text = files::read_text(&path, LIMIT).map_err(|error| refusal(error.to_string()))?;
        let malformed = |error| refusal(format!("not a campaign's state: {error}"));
        let Versioned { version } = serde_json::from_str(&text).map_err(malformed)?;
        if version != VERSION {
            let why = format!("its version is {version}, and this warpcheck reads {VERSION}");
            return Err(refusal(why));
        }
        let stored: StoredState = serde_json::from_str(&text).map_err(malformed)?;
        Ok(Some(stored.into()))
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), Error> {
        let json = serde_json::to_vec(&StoredState::from(self)).map_err(|error| {
            Error::BadState { state: Self::path(folder), why: error.to_string() }
        })?;
        Ok(render::write_in_folder(&Self::path(folder), &json)?)
    }
}

impl From<&State> for StoredState {
    fn from(state: &State) -> Self {
        Self {
            version: VERSION,
            settings: state.settings.clone(),
            is_finished: state.is_finished,
            next_batch: state.next_batch,
            next_case: state.next_case,
            seconds: state.seconds,
            verdicts: state.verdicts.clone(),
            features: state.features.clone(),
            progress: state.progress.clone(),
            causes: state.causes.0.iter().map(|(id, cause)| (id.clone(), cause.into())).collect(),
            listed: state.listed.clone(),
            panics: state.panics.clone(),
        }
    }
}

impl From<StoredState> for State {
    fn from(stored: StoredState) -> Self {
        Self {
            settings: stored.settings,
            is_finished: stored.is_finished,
            next_batch: stored.next_batch,
            next_case: stored.next_case,
            seconds: stored.seconds,
            verdicts: stored.verdicts,
            features: stored.features,
            progress: stored.progress,
            causes: Causes(stored.causes.into_iter().map(|(id, it)| (id, it.into())).collect()),
            listed: stored.listed,
            panics: stored.panics,
        }
    }
}

impl From<&Cause> for StoredCause {
    fn from(cause: &Cause) -> Self {
        let form =
            |it: &Form| StoredForm { ingredients: it.ingredients.to_string(), batch: it.batch };
        Self {
            finding: cause.finding.clone(),
            reproducer: cause.reproducer.clone(),
            is_named_by_reduction: cause.is_named_by_reduction,
            reductions: cause.reductions,
            forms: cause.forms.iter().map(form).collect(),
        }
    }
}

impl From<StoredCause> for Cause {
    fn from(stored: StoredCause) -> Self {
        let StoredCause { finding, reproducer, is_named_by_reduction, reductions, forms } = stored;
        let form = |StoredForm { ingredients, batch }| {
            let Ok(ingredients) = ingredients.parse();
            Form { ingredients, batch }
        };
        let forms = forms.into_iter().map(form).collect();
        Self { finding, reproducer, is_named_by_reduction, reductions, forms }
    }
}
