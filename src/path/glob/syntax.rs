//! How a pattern is written.

/// Braces multiply, so a short pattern could otherwise stand for millions.
const MAX_ALTERNATIVES: usize = 256;

/// Whether a name has a wildcard.
pub(crate) fn is_glob(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

/// Whether a relative pattern is one name, which matches at any depth.
pub(crate) fn is_bare_name(text: &str) -> bool {
    !text.trim_end_matches('/').contains('/')
}

pub(crate) fn names_in(text: &str) -> Vec<&str> {
    text.split('/').filter(|name| !["", "."].contains(name)).collect()
}

/// Compiles one name that has wildcards.
pub(crate) fn wildcard(name: &str) -> Result<glob::Pattern, &'static str> {
    glob::Pattern::new(&name.replace("[^", "[!")).map_err(|error| {
        if error.msg.contains("wildcards") {
            "** must be a whole name; write * within a name, as in *.pem or src/**/*.pem"
        } else {
            "a [ is not closed; write [[] for a plain one"
        }
    })
}

/// What would make a pattern silently match nothing.
pub(crate) fn fault(text: &str) -> Option<&'static str> {
    Some(if text.is_empty() || text.contains('\0') {
        "it must not be empty, or hold a NUL"
    } else if text.contains('\\') {
        "a backslash neither separates nor escapes, and a pattern is no regular expression; use / between names, \
         * for any text, and [*] for a plain *"
    } else if text == "~" {
        "a bare ~ is unclear; write ~/ for the home directory, or ./~ for an entry of that name"
    } else if text.starts_with('!') {
        "! makes no exception; name only what is meant, or write ./! for a name that starts with !"
    } else if text.trim() != text {
        "it starts or ends with a space; take that out, or write [ ] if it is meant"
    } else if text.starts_with('$') && text.contains('/') {
        "variables are not expanded; write ~/ for the home directory, or [$] for a plain $"
    } else if text.split('/').any(|name| name == "..") {
        "`..` cannot match a real path; write the pattern from / or ~/"
    } else {
        return None;
    })
}

/// `*.{log,tmp}` becomes `*.log` and `*.tmp`.
pub(crate) fn expand_braces(text: &str, tidy: fn(&str) -> &str) -> Result<Vec<String>, String> {
    const UNPAIRED: &str = "its braces are unpaired or nested; write choices as {a,b,c}, and ? for a plain brace";
    let mut pieces = text.split('{');
    let mut expanded = vec![pieces.next().unwrap_or("").to_owned()];
    for piece in pieces {
        let (choices, tail) = piece.split_once('}').ok_or(UNPAIRED)?;
        let longer =
            expanded.iter().flat_map(|head| choices.split(',').map(move |choice| [head, tidy(choice), tail].concat()));
        expanded = longer.take(MAX_ALTERNATIVES + 1).collect();
        if expanded.len() > MAX_ALTERNATIVES {
            return Err(format!("its braces give more than {MAX_ALTERNATIVES} alternatives; use a wildcard for some"));
        }
    }
    if expanded[0].contains('}') { Err(UNPAIRED.into()) } else { Ok(expanded) }
}
