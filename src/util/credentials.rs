//! Keeps the credentials that people put in URLs out of all that we write.

/// Without user, password and query. A password may hold any character, so it ends at the last `@`.
pub fn strip(url: &str) -> String {
    let (scheme, address) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let address = match address.rsplit_once('@') {
        // The `git@` of `git@host:path` is no secret.
        Some((user, _)) if scheme.is_empty() && !user.contains([':', '@']) => address,
        Some((_, host)) => host,
        None => address,
    };
    format!("{scheme}{}", address.split('?').next().unwrap_or(address))
}

/// Parts of the names that query parameters with a credential have.
const SECRET_PARAMETERS: [&str; 9] = [
    "auth", "cred", "jwt", "key", "pass", "pwd", "secret", "sig", "token",
];

/// Other queries stay: they often tell which request failed.
fn may_hold_a_secret(query: &str) -> bool {
    let query = query.to_lowercase();
    let mut names = query
        .split('&')
        .filter_map(|parameter| Some(parameter.split_once('=')?.0));
    names.any(|name| SECRET_PARAMETERS.iter().any(|part| name.contains(part)))
}

/// `text` with the credentials of each URL in it masked.
pub fn redact(text: &str) -> String {
    text.split_inclusive(char::is_whitespace)
        .map(redact_word)
        .collect()
}

fn redact_word(word: &str) -> String {
    let Some((scheme, address)) = word.split_once("://") else {
        return word.to_owned();
    };
    // An image's digest follows an `@` too.
    let user_end = address
        .rmatch_indices('@')
        .find(|(at, _)| !address[*at..].starts_with("@sha256:"));
    let (user, address) = user_end.map_or(("", address), |(at, _)| ("***", &address[at..]));
    let Some((address, query)) = address
        .split_once('?')
        .filter(|(_, query)| may_hold_a_secret(query))
    else {
        return format!("{scheme}://{user}{address}");
    };
    let punctuation = &query[query
        .trim_end_matches(|c: char| c.is_whitespace() || "\"'`),:;]}".contains(c))
        .len()..];
    format!("{scheme}://{user}{address}?***{punctuation}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_credential_is_left() {
        for user in [
            "bob:hunter2",
            "bob:hun@ter2",
            "bob@corp:hun/t@er2",
            "hunter2",
            "bob:hun?ter#2",
        ] {
            let url = format!("https://{user}@git.example.com/a.git?token=hunter2");
            assert_eq!(strip(&url), "https://git.example.com/a.git");
            assert_eq!(
                redact(&format!("get \"{url}\": no")),
                "get \"https://***@git.example.com/a.git?***\": no"
            );
        }
        assert_eq!(
            strip("bob:hun@ter2@git.example.com:a.git"),
            "git.example.com:a.git"
        );
    }

    #[test]
    fn what_is_no_credential_stays() {
        assert_eq!(
            strip("git@git.example.com:a.git"),
            "git@git.example.com:a.git"
        );
        let text = "is https://example.com/a right? Ask a@example.com about oci://example.com/a@sha256:00\n";
        assert_eq!(redact(text), text);
    }
}
