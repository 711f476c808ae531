//! Paths for reading at a glance: the folder that they share is shown once, and each last name stands out.

/// The deepest folder that holds all of some paths, with its closing slash.
pub(crate) struct Folder(pub(crate) String);

impl Folder {
    pub(crate) fn holding<'a>(paths: impl IntoIterator<Item = &'a String>) -> Self {
        let shared = paths.into_iter().map(|path| split(path).0).reduce(|mut shared, folder| {
            while !folder.starts_with(shared) {
                shared = split(shared).0;
            }
            shared
        });
        Self(shared.unwrap_or_default().into())
    }

    /// The folders on the way from here to `path`, and its last name.
    pub(crate) fn way_to<'a>(&self, path: &'a str) -> (&'a str, &'a str) {
        split(path.strip_prefix(&self.0).unwrap_or(path))
    }
}

/// Cuts before the last name. A folder's name keeps its slash.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1))
}

#[cfg(test)]
mod tests {
    use super::Folder;

    fn shared(paths: &[&str]) -> String {
        Folder::holding(&paths.iter().map(ToString::to_string).collect::<Vec<_>>()).0
    }

    #[test]
    fn the_shared_folder_ends_at_a_whole_name_and_leaves_every_path_a_name() {
        assert_eq!(shared(&["/a/src/x", "/a/src2/y"]), "/a/");
        assert_eq!(shared(&["/a/b/", "/a/b/c"]), "/a/");
        assert_eq!(shared(&["/a/x", "/b/x"]), "/");
        assert_eq!(shared(&[]), "");
        assert_eq!(Folder("/a/".into()).way_to("/a/b/c/"), ("b/", "c/"));
    }
}
