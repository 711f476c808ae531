//! One file of a host's settings, before and after a change.

use std::{
    fs::{self, OpenOptions},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use similar::{ChangeTag, TextDiff};

use super::{
    edit::{Direction, Settings},
    json, toml,
};
use crate::{
    error::{Code, Error, OrCannot, Result},
    path::{WORKING_PREFIX, parent},
    sys::files,
    text::{printable, shown},
};

const BOM: &str = "\u{feff}";

pub(super) struct FileChange {
    pub(super) path: PathBuf,
    /// `None` if there is no such file yet.
    old: Option<String>,
    new: String,
    pub(super) is_removed: bool,
}

impl FileChange {
    pub(super) fn new(settings: &Settings, direction: Direction) -> Result<Self> {
        Self::by(&settings.path, |text| edited(text, settings, direction))
    }

    /// A file that is not there yet. One that is there is left as it is.
    pub(super) fn creating(path: &Path, text: &str) -> Option<Self> {
        path.symlink_metadata().is_err().then(|| Self {
            path: path.into(),
            old: None,
            new: text.into(),
            is_removed: false,
        })
    }

    /// Takes `part` out of a file, and the file away if it holds nothing else.
    pub(super) fn without(path: &Path, part: &str) -> Result<Self> {
        let mut change = Self::by(path, |text| Ok(text.replacen(part, "", 1)))?;
        change.is_removed = change.is_needed() && change.new.trim_start_matches(BOM).trim().is_empty();
        if change.is_removed {
            change.new.clear();
        }
        Ok(change)
    }

    fn by(path: &Path, edit: impl FnOnce(&str) -> std::result::Result<String, String>) -> Result<Self> {
        let old = read(path).map_err(|why| refusal(path, &why))?;
        let text = old.as_deref().unwrap_or_default();
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        let new = edit(&text.replace("\r\n", "\n")).map_err(|why| refusal(path, &why))?;
        let change =
            Self { path: path.into(), new: format!("{bom}{}", with_line_endings(text, &new)), old, is_removed: false };
        if change.is_needed() && change.old.is_some() {
            let opened = OpenOptions::new().write(true).open(path);
            opened.map_err(|cause| refusal(path, &format!("it cannot be written: {cause}")))?;
        }
        Ok(change)
    }

    pub(super) fn is_needed(&self) -> bool {
        self.old.as_deref().unwrap_or_default() != self.new
    }

    /// The file's JSON before and after.
    pub(super) fn values(&self) -> [serde_json::Value; 2] {
        [self.old.as_deref().unwrap_or_default(), &self.new].map(|text| json::value(text.trim_start_matches(BOM)))
    }

    /// The lines of a unified diff.
    pub(super) fn diff(&self) -> Vec<String> {
        let diff = TextDiff::from_lines(self.old.as_deref().unwrap_or_default(), &self.new);
        // Few lines of context, since these files also hold keys and tokens.
        let text = diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string();
        text.lines().map(|line| printable(&line.replace(BOM, "").replace('\t', "    "))).collect()
    }

    pub(super) fn write(&self) -> Result<()> {
        let draft = |path: &Path| path.with_file_name(format!("{WORKING_PREFIX}setup-{}", std::process::id()));
        let written = if self.is_removed {
            fs::remove_file(&self.path)
        } else if self.old.is_some() {
            // A file that is a link, as into a repository of dotfiles, stays one.
            self.path.canonicalize().and_then(|real| files::replace(&real, &draft(&real), self.new.as_bytes()))
        } else {
            create(&self.path, &draft(&self.path), &self.new)
        };
        written.or_cannot("write", &self.path)
    }
}

pub(super) fn edited(text: &str, settings: &Settings, direction: Direction) -> std::result::Result<String, String> {
    let is_toml = settings.path.extension().is_some_and(|ending| ending == "toml");
    (if is_toml { toml::edited } else { json::edited })(text, &settings.edits, direction)
}

fn refusal(path: &Path, why: &str) -> Error {
    let error = Code::ConfigError.error(format!("cannot change {}, since {}", shown(path), printable(why)));
    error.hint("No file was changed. Mend that, or merge by hand what `fsgate setup HOST` prints.")
}

fn read(path: &Path) -> std::result::Result<Option<String>, String> {
    let mut file = match files::open_at_once(path) {
        Ok(file) if file.metadata().is_ok_and(|file| file.is_file()) => file,
        Ok(_) => return Err("it is not a file".into()),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(format!("it cannot be read: {cause}")),
        Err(_) if path.is_symlink() => return Err("it is a link that leads nowhere".into()),
        Err(_) => return Ok(None),
    };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|cause| format!("it cannot be read: {cause}"))?;
    String::from_utf8(bytes).map(Some).map_err(|_| "it is not UTF-8".into())
}

/// Lines that stay keep their own endings, and a new one takes that of the line before it or in its place.
fn with_line_endings(old: &str, new: &str) -> String {
    let plain = old.replace("\r\n", "\n");
    let [old, plain, new] = [old, &plain, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let (mut text, mut is_crlf) = (String::new(), old.first().is_some_and(|line| line.ends_with("\r\n")));
    for change in TextDiff::from_slices(&plain, &new).iter_all_changes() {
        if let Some(line) = change.old_index().map(|index| old[index]).filter(|line| line.ends_with('\n')) {
            is_crlf = line.ends_with("\r\n");
        }
        if change.tag() != ChangeTag::Delete {
            text += &change.value().replace('\n', if is_crlf { "\r\n" } else { "\n" });
        }
    }
    text
}

fn create(path: &Path, draft: &Path, text: &str) -> io::Result<()> {
    files::make_private_dirs(parent(path))?;
    let mut file = files::open_private(draft, OpenOptions::new().write(true).create_new(true))?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).and_then(|()| fs::rename(draft, path));
    written.inspect_err(|_| drop(fs::remove_file(draft)))
}
