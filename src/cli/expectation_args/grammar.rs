//! Chooses in which grammar the words of `wait` are read. A line that could mean two things gets a note or is refused.

use super::words::{self, Grammar, is_app_kind, is_known_kind, may_be_names};
use super::{Context, ExpectationArgs, Wanted};
use crate::spec::kinds::{CRD, find_common};
use crate::spec::{Kind, Until, is_dns_label};
use crate::util::diagnostic::{Diagnostic, Result};

impl ExpectationArgs {
    pub fn is_about_apps(&self, context: &Context<'_>) -> bool {
        self.apps.given().is_some() || context.uses_argocd || context.refreshes
    }

    pub(super) fn grammar(&self, context: &Context<'_>) -> Result<Grammar> {
        let words = &self.expectations;
        if self.is_about_apps(context) {
            return self.grammar_for_apps(context);
        }
        let has_dotted_name = context.has_dotted_name || self.has_sure_name();
        if !(words::are_names(words) || has_dotted_name) {
            return Ok(Grammar::Own);
        }
        // An object that never existed is deleted, so a misread kind would pass at once.
        match words[1..].iter().find(|name| find_common(name).is_some()) {
            Some(kind) if self.awaits_deletion() => {
                Err(Diagnostic::new(format!("`{kind}` may be a kind or a name"))
                    .help(self.line(context).names_or_kinds()))
            }
            Some(_) | None => Ok(Grammar::Kubectl),
        }
    }

    fn grammar_for_apps(&self, context: &Context<'_>) -> Result<Grammar> {
        let (words, line) = (&self.expectations, self.line(context));
        if words.is_empty() || (self.selects() && words.iter().all(|word| is_app_kind(word))) {
            return Ok(Grammar::Own);
        }
        // No app is named `Application`, `app,appset` or `applications.argoproj.io`.
        match (
            is_app_kind(&words[0]),
            is_dns_label(&words[0]),
            may_be_names(words),
        ) {
            (true, false, true) => return Ok(Grammar::Kubectl),
            (true, false, false) => return Ok(Grammar::Own),
            (true, true, true) => return Err(line.kind_or_app()),
            (true, true, false) | (false, ..) => {}
        }
        // Other kinds may stand beside the apps that are refreshed.
        let is_other_kind = |word: &&String| find_common(word).is_some() && !is_app_kind(word);
        match words.iter().find(is_other_kind) {
            Some(kind) if self.apps.given().is_none() && !context.uses_argocd => {
                Err(line.refreshed_kind(kind))
            }
            Some(_) | None => Ok(Grammar::ArgoCd),
        }
    }

    /// For `KIND NAME...` that is read as kinds only because of its dots: that kind, and each such word as a kind.
    pub fn dotted_words(&self) -> Option<(Kind, Vec<(&String, Kind)>)> {
        let words = &self.expectations;
        let first = words.first()?.split(',').next()?;
        let are_kinds = may_be_names(words) && words[1..].iter().all(|word| is_known_kind(word));
        let dotted = words[1..].iter().filter(|word| word.contains('.'));
        let dotted = dotted.filter_map(|word| Some((word, Kind::parse(word, None).ok()?)));
        let kind = Kind::parse(first, None).ok()?;
        (are_kinds && !self.selects()).then(|| (kind, dotted.collect()))
    }

    /// Whether a word with a dot could not pass as a kind, whatever the cluster comes to serve.
    fn has_sure_name(&self) -> bool {
        let Some((kind, dotted)) = self.dotted_words() else {
            return false;
        };
        let is_of_crds = |wanted: &Wanted| {
            matches!(wanted, Wanted::State(Until::Condition { kind, .. })
                if ["established", "namesaccepted"].contains(&kind.to_lowercase().as_str()))
        };
        let asks_of_crds = kind.group_kind() == CRD && self.until.iter().any(is_of_crds);
        // The group of a custom kind has a dot of its own.
        let is_no_kind = |it: &Kind| !it.group.contains('.') && !it.group_kind().is_builtin();
        !self.awaits_deletion() && dotted.iter().any(|(_, it)| asks_of_crds || is_no_kind(it))
    }

    pub fn awaits_deletion(&self) -> bool {
        let is_deleted = |wanted: &Wanted| matches!(wanted, Wanted::State(Until::Deleted));
        self.until.iter().any(is_deleted)
    }

    /// The other way in which the line could have been meant.
    pub fn note(&self, context: &Context<'_>) -> Option<String> {
        let line = self.line(context);
        match self.grammar(context).ok()? {
            Grammar::Own => line.names_read_as_kinds().filter(|_| !self.selects()),
            Grammar::Kubectl => {
                let mut names = self.expectations[1..].iter();
                Some(line.kind_read_as_name(names.find(|name| find_common(name).is_some())?))
            }
            Grammar::ArgoCd => {
                let first = self.expectations.first().filter(|it| is_app_kind(it))?;
                Some(format!(
                    "note: `{first}` is read as the name of an Application; for the kind, give it alone with --all"
                ))
            }
        }
    }
}
