//! The programs that put a new version in a file's place by deleting the old one first.

use std::ffi::OsString;

use crate::sys::trap::Process;

/// The assembler and the linkers do so with their output, `install` with its target, and ssh with `known_hosts.old`.
const REPLACERS: [&str; 9] = ["as", "ld", "ld.bfd", "ld.gold", "lld", "mold", "install", "ssh", "ssh-keygen"];

pub(super) fn deletes_to_replace(process: &Process) -> bool {
    let program = process.program();
    let name = program.as_ref().and_then(|program| program.file_name()?.to_str());
    name.is_some_and(|name| is_replacer(name) || (name == "tar" && only_extracts(&process.arguments())))
}

/// A toolchain's programs have its target before their names, as in `x86_64-linux-gnu-as`.
fn is_replacer(name: &str) -> bool {
    REPLACERS
        .contains(&name.rsplit_once("-linux-").and_then(|(_, rest)| rest.split_once('-')).map_or(name, |(_, it)| it))
}

fn only_extracts(words: &[OsString]) -> bool {
    let words: Vec<_> = words.iter().skip(1).map(|word| word.to_string_lossy()).collect();
    let extracts = |(position, word): (usize, &std::borrow::Cow<'_, str>)| match word.strip_prefix("--") {
        Some(option) => option == "extract",
        // The first letters need no dash.
        None => (position == 0 || word.starts_with('-')) && word.contains('x'),
    };
    // These are `--remove-files` and `--recursive-unlink`, however they are shortened.
    words.iter().enumerate().any(extracts) && !words.iter().any(|word| word.starts_with("--re"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacers_are_known_by_name() {
        assert!(["as", "x86_64-linux-gnu-as", "aarch64-linux-gnu-ld.bfd", "ssh-keygen"].into_iter().all(is_replacer));
        assert!(!["rm", "save-as", "post-install", "x86_64-linux-gnu-gcc-12"].into_iter().any(is_replacer));
    }

    #[test]
    fn tar_replaces_only_while_it_extracts() {
        for (line, expected) in [
            ("tar xzf a.tgz", true),
            ("tar -C out -xf a.tar", true),
            ("tar --extract --file a.tar", true),
            ("tar cf x.tar box", false),
            ("tar -cfx.tar --remove-files box", false),
            ("tar xf a.tar --recursive-unlink", false),
        ] {
            assert_eq!(only_extracts(&line.split(' ').map(Into::into).collect::<Vec<_>>()), expected, "{line}");
        }
    }
}
