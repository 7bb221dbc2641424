//! Keeps the credentials that people put in URLs out of all that we write.

/// Parts of the names that query parameters with a credential have.
const SECRET_PARAMETERS: [&str; 11] = [
    "auth", "code", "cred", "jwt", "key", "pass", "pwd", "secret", "session", "sig", "token",
];

/// What follows a URL's scheme.
struct Address<'a> {
    user: Option<&'a str>,
    place: &'a str,
    query: Option<&'a str>,
}

impl<'a> Address<'a> {
    /// A password may hold any character, so it ends at the last `@` before the query.
    fn split(text: &'a str) -> Self {
        let is_query = |at: &usize| {
            let name = text[at + 1..].split_once('=').map_or("@", |(name, _)| name);
            !name.contains(['@', '/']) && (starts_with_host(text) || text[..*at].contains('@'))
        };
        let query_at = text.match_indices('?').map(|(at, _)| at).find(is_query);
        let (text, query) =
            query_at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
        // After a host, an `@` belongs to the path, as in `chart@1.2.3`.
        match text.rsplit_once('@').filter(|_| !starts_with_host(text)) {
            Some((user, place)) => Self {
                user: Some(user),
                place,
                query,
            },
            None => Self {
                user: None,
                place: text,
                query,
            },
        }
    }
}

/// `bob:123/x@host` is more likely a user than a host with a port, so such a host needs a dot.
fn starts_with_host(text: &str) -> bool {
    let authority = text.split(['/', '?']).next().unwrap_or(text);
    let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
    let is_name = host
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let is_bare = authority == host && text[host.len()..].starts_with('?');
    let is_certain = host.contains('.') || host == "localhost" || is_bare || !text.contains('@');
    is_name && port.parse::<u16>().is_ok() && is_certain
}

/// Without user, password and query.
pub fn strip(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let Address { user, place, .. } = Address::split(rest);
    let place = place.split('?').next().unwrap_or(place);
    match user {
        // The `git@` of `git@host:path` is no secret.
        Some(user) if scheme.is_empty() && !user.contains([':', '@']) => format!("{user}@{place}"),
        Some(_) | None => format!("{scheme}{place}"),
    }
}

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
    let Some((scheme, rest)) = word.split_once("://") else {
        return redact_schemeless(word).unwrap_or_else(|| word.to_owned());
    };
    let Address { user, place, query } = Address::split(rest);
    let user = if user.is_some() { "***@" } else { "" };
    let query = match query {
        Some(query) if may_hold_a_secret(query) => {
            let is_punctuation = |c: char| c.is_whitespace() || "\"'`),:;]}".contains(c);
            format!(
                "?***{}",
                &query[query.trim_end_matches(is_punctuation).len()..]
            )
        }
        Some(query) => format!("?{query}"),
        None => String::new(),
    };
    format!("{scheme}://{user}{place}{query}")
}

/// `user:password@example.com:path`. The dot tells it from an image's digest, and the path from a user like `oidc:a@example.com`.
fn redact_schemeless(word: &str) -> Option<String> {
    let (user, place) = word.rsplit_once('@')?;
    let (host, path) = place.split_once([':', '/'])?;
    let is_address =
        host.contains('.') && starts_with_host(host) && path.starts_with(char::is_alphanumeric);
    let has_password = user.contains(':') && user.rsplit([':', '"', '=']).next() != Some("git");
    let quote = &user[..user.find(char::is_alphanumeric)?];
    (is_address && has_password).then(|| format!("{quote}***@{place}"))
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
        for place in ["git.example.com:a.git", "example.com/a", "example.com:443"] {
            assert_eq!(
                redact(&format!("value 'bob:hun@ter2@{place}' is")),
                format!("value '***@{place}' is")
            );
        }
        for host in ["git.example.com", "bob:x@git.example.com"] {
            let url = format!("https://{host}/a.git?token=hun@ter2");
            assert_eq!(strip(&url), "https://git.example.com/a.git");
            assert!(redact(&url).ends_with("git.example.com/a.git?***"));
        }
        assert_eq!(
            redact("https://example.com/?code=hunter2"),
            "https://example.com/?***"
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
        let text =
            r#"example.com/a:1.2@sha256:00 "oidc:a@example.com": {"url":"git@example.com:a"}"#;
        assert_eq!(redact(text), text);
        for url in [
            "oci://example.com/org/chart@1.2.3",
            "https://example.com:8443/a//base@v1",
        ] {
            assert_eq!([strip(url), redact(url)], [url; 2]);
        }
    }
}
