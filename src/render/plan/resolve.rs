//! From a wish to an expectation: settles its kind, namespace and defaults, and refuses what cannot be meant.

use serde_json::Value;

use crate::render::config::{Declared, Options, RawExpectation, Rbac};
use crate::rules::health::cel::Predicate;
use crate::rules::parents::{self, APPLICATION, APPLICATION_SET, CLUSTER_EXTENSION, SUBSCRIPTION, serving};
use crate::spec::kinds;
use crate::spec::{Children, Expectation, GoDuration, Kind, Target, Timeout, Until, is_dns_label, parse_version};
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::json::{items, text};
use crate::util::textual::Flag;
use crate::yaml::Document;

/// What a CRD of the source says of its kind.
pub struct Definition {
    pub kind: Kind,
    spellings: Vec<String>,
    is_cluster_scoped: bool,
}

impl Definition {
    pub fn read(crd: &Value) -> Self {
        let names = &crd["spec"]["names"];
        let short_names = items(names, &["shortNames"]).iter().filter_map(Value::as_str);
        let spellings =
            ["kind", "plural", "singular"].into_iter().map(|field| text(names, &[field])).chain(short_names);
        let kind = Kind {
            plural: names["plural"].as_str().map(Into::into),
            ..Kind::new(text(crd, &["spec", "group"]), text(names, &["kind"]))
        };
        Self {
            kind,
            spellings: spellings.map(str::to_lowercase).collect(),
            is_cluster_scoped: crd["spec"]["scope"] == "Cluster",
        }
    }
}

/// The surroundings of a wish.
#[derive(Default)]
pub struct Scope<'a> {
    pub declarer: Option<&'a Document>,
    /// The default. `None` on the command line means all namespaces.
    pub namespace: Option<&'a str>,
    pub argocd_namespace: Option<&'a str>,
    pub definitions: &'a [Definition],
    pub has_argocd_api: bool,
    pub emits_rbac: bool,
    pub is_requirement: bool,
}

/// A kind, and whether it is cluster-scoped if we know.
type Scoped = (Kind, Option<bool>);

impl Scope<'_> {
    fn complete(&self, kind: Kind) -> Scoped {
        let defines = |definition: &&Definition| {
            definition.kind.group == kind.group && definition.spellings.contains(&kind.kind.to_lowercase())
        };
        if let Some(definition) = self.definitions.iter().find(defines) {
            return (definition.kind.clone(), Some(definition.is_cluster_scoped));
        }
        let is_cluster_scoped = kinds::find(Some(&kind.group), &kind.kind).map(|_| kind.is_cluster_scoped());
        (kind, is_cluster_scoped)
    }

    fn own_namespace(&self) -> Option<&str> {
        self.declarer.map(|declarer| declarer.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    fn itself(&self, plural: Option<&String>) -> Result<(Target, Option<bool>)> {
        let no_object = || {
            Diagnostic::new("this expectation is about its own object, and stands on none")
                .help("add `kind` and `name`, or use it in a rule or an annotation")
        };
        let declarer = self.declarer.ok_or_else(no_object)?;
        if declarer.name.is_empty() {
            return Err(Diagnostic::new("a gate cannot follow an object without a name")
                .help("replace `generateName` with `name`"));
        }
        let kind = Kind::new(declarer.group(), &declarer.kind);
        let (kind, is_cluster_scoped) = self.complete(Kind { plural: kind.plural.clone().or(plural.cloned()), ..kind });
        let namespace =
            self.own_namespace().or(self.namespace).filter(|_| is_cluster_scoped != Some(true)).map(Into::into);
        Ok((Target { kind, namespace, name: Some(declarer.name.clone()), ..Target::default() }, is_cluster_scoped))
    }

    fn target(&self, raw: &RawExpectation) -> Result<(Target, Option<bool>)> {
        let Some(name) = raw.kind_name() else { return self.itself(raw.plural.as_ref()) };
        let (kind, is_cluster_scoped) = self.complete(name.parse().map_err(Diagnostic::with_remedy)?);
        let is_argos = [APPLICATION, APPLICATION_SET].contains(&kind.pair()) && !Flag::is_set(raw.owned);
        let default = if is_argos { self.argocd_namespace } else { self.own_namespace().or(self.namespace) };
        let namespace =
            raw.namespace.as_deref().or(default).filter(|_| is_cluster_scoped != Some(true)).map(Into::into);
        let selector = raw.selector.clone().map(|selector| selector.0.0);
        Ok((Target { kind, namespace, name: raw.name.clone(), selector, ..Target::default() }, is_cluster_scoped))
    }

    fn children(&self, raw: &RawExpectation) -> Result<Option<Children>> {
        let Some(children) = raw.children.as_ref().map(|children| &children.0) else { return Ok(None) };
        let kinds = children.kinds.iter().flat_map(|kinds| &kinds.0).map(|kind| Ok(self.complete(kind.0.parse()?).0));
        Ok(Some(Children {
            kinds: kinds.collect::<std::result::Result<_, String>>().map_err(Diagnostic::with_remedy)?,
            selector: children.selector.clone().map(|selector| selector.0.0),
            ignore: children.ignore.clone().unwrap_or_default().0,
            min_count: children.min_count.map(|count| count.0),
            appear_within: children.appear_within,
        }))
    }
}

pub fn resolve(declared: &Declared, options: &Options, scope: &Scope<'_>) -> Result<Expectation> {
    let raw = &declared.raw;
    let refuse = |(field, text): Refusal| Diagnostic::with_remedy(text).at(declared.origin.location(&[field]));
    check_fields(raw, scope).map_err(refuse)?;
    let (target, is_cluster_scoped) =
        scope.target(raw).map_err(|error| error.at(declared.origin.location(&["kind"])))?;
    let may_be_anywhere =
        is_cluster_scoped.unwrap_or(options.rbac == Some(Rbac::Cluster) && scope.own_namespace().is_none());
    let mut expectation = Expectation {
        within: raw.namespace.clone().or_else(|| target.namespace.clone().filter(|_| !may_be_anywhere)),
        target,
        owner: Flag::is_set(raw.owned).then(|| scope.itself(None)).transpose()?.map(|(owner, _)| owner),
        min_count: raw.min_count.map(|count| count.0),
        until: raw.until.clone().unwrap_or_default().0,
        ready: raw.ready.clone(),
        failed: raw.failed.clone(),
        children: scope.children(raw)?,
        min_version: raw.min_version.clone(),
        allow_out_of_sync: Flag::is_set(raw.allow_out_of_sync),
        resources: raw.resources.clone().unwrap_or_default().0,
        is_requirement: scope.is_requirement,
        policy: options.policy(),
    };
    let says_nothing = expectation.until.is_empty() && expectation.ready.is_none();
    if expectation.children.is_none()
        && !expectation.awaits(&Until::Healthy)
        && (says_nothing || expectation.min_version.is_some())
    {
        expectation.until.push(Until::Healthy);
    }
    // The older annotation promises its whole wait for a first child, whatever the timeout.
    if let Some(patience) = expectation.children.as_ref().and_then(|children| children.appear_within)
        && options.timeout.is_none()
    {
        let longer = |timeout: GoDuration| {
            Timeout::After(if patience < timeout { timeout } else { GoDuration(patience.0 + timeout.0) })
        };
        expectation.policy.timeout = expectation.policy.timeout.duration().map_or(Timeout::Never, longer);
    }
    check_kind(&expectation, scope).and_then(|()| check_values(&expectation)).map_err(refuse)?;
    Ok(expectation)
}

/// The field at fault, and `what is wrong; what to do`.
type Refusal = (&'static str, String);
type Check = std::result::Result<(), Refusal>;

fn first_of<const N: usize>(faults: [(bool, &'static str, &str); N]) -> Check {
    faults.into_iter().find(|(is_wrong, ..)| *is_wrong).map_or(Ok(()), |(_, field, text)| Err((field, text.to_owned())))
}

fn check_fields(raw: &RawExpectation, scope: &Scope<'_>) -> Check {
    let is_owned = Flag::is_set(raw.owned);
    let chooses = raw.name.is_some() || raw.selector.is_some() || raw.group.is_some() || is_owned;
    let is_odd =
        |name: &String| name.is_empty() || name.contains(|c: char| c.is_whitespace() || "/%*?,$\\{}".contains(c));
    first_of([
        (
            scope.is_requirement && raw.children.is_some(),
            "children",
            "`requires` cannot wait for `children`, which come after the object; use `wait-for`",
        ),
        (
            scope.is_requirement && is_owned,
            "owned",
            "`requires` cannot wait for `owned` objects, which come after the object; use `wait-for`",
        ),
        (
            raw.kind.is_none() && chooses,
            "kind",
            "`name`, `selector`, `group` and `owned` choose among the objects of a kind; add `kind`",
        ),
        (
            raw.name.as_ref().is_some_and(is_odd),
            "name",
            "this is not the name of one object; use `selector` to match several",
        ),
        (
            raw.namespace.as_deref().is_some_and(|name| !is_dns_label(name)),
            "namespace",
            "this is no namespace; use lower-case letters, digits and `-`",
        ),
        (raw.ready.is_some() && raw.until.is_some(), "ready", "`ready` stands in place of `until`; remove one of them"),
    ])
}

fn check_kind(expectation: &Expectation, scope: &Scope<'_>) -> Check {
    let target = &expectation.target;
    let kind = target.kind.pair();
    let is_argos = [APPLICATION, APPLICATION_SET].contains(&kind);
    let child_kinds = || expectation.children.iter().flat_map(|children| &children.kinds);
    let is_secret = |kind: &Kind| kind.pair() == ("", "Secret");
    let reads_any_secret = (is_secret(&target.kind) && target.name.is_none()) || child_kinds().any(is_secret);
    let lacks_plural =
        child_kinds().chain([&target.kind]).any(|kind| kinds::is_builtin_group(&kind.group) && kind.plural.is_none());
    let is_versioned = [SUBSCRIPTION, CLUSTER_EXTENSION].contains(&kind);
    let has_resources = !expectation.resources.is_empty();
    first_of([
        (
            !is_argos && expectation.until.iter().any(Until::is_for_applications),
            "until",
            "only Applications have this state; use `healthy` or `condition=TYPE`",
        ),
        (
            expectation.awaits(&Until::Serving) && !serving::KINDS.contains(&kind),
            "until",
            "`serving` is for Services and webhook configurations; name one of those",
        ),
        (
            !is_versioned && expectation.min_version.is_some(),
            "minVersion",
            "`minVersion` is for Subscriptions and ClusterExtensions; use `ready`",
        ),
        (
            !is_argos && expectation.allow_out_of_sync,
            "allowOutOfSync",
            "`allowOutOfSync` is for Applications; remove it",
        ),
        (
            parents::has_idle_filter(expectation),
            "children",
            "this filter has no effect on the children of this kind; remove it, or add an expectation for those objects",
        ),
        (!is_argos && has_resources, "resources", "`resources` is for Applications; remove it"),
        (
            has_resources && !scope.has_argocd_api,
            "resources",
            "only Argo CD's API has the health of single resources; set `argocd`",
        ),
        (
            scope.emits_rbac && reads_any_secret,
            "kind",
            "a gate is granted Secrets only by name; add `name`, or bring your own `serviceAccount`",
        ),
        (
            (scope.emits_rbac || expectation.awaits(&Until::Deleted)) && lacks_plural,
            "kind",
            "this built-in group has no such kind that wavegate knows; correct the kind, or add `plural`",
        ),
    ])
}

fn check_values(expectation: &Expectation) -> Check {
    for (field, source) in [("ready", &expectation.ready), ("failed", &expectation.failed)] {
        let compiled = source.as_deref().map(Predicate::compile).transpose();
        compiled.map_err(|error| {
            (field, format!("`{field}` is not valid CEL: {error}; write it like `self.status.phase == 'Ready'`"))
        })?;
    }
    expectation.min_version.as_deref().map(parse_version).transpose().map_err(|error| ("minVersion", error))?;
    let policy = expectation.policy;
    let has_more = expectation.until.len() > 1
        || expectation.children.is_some()
        || expectation.min_count.is_some_and(|count| count > 0);
    let healths =
        [Until::Healthy, Until::Suspended, Until::Degraded].iter().filter(|health| expectation.awaits(health)).count();
    let is_one = expectation.target.name.is_some() && expectation.target.kind.pair() != APPLICATION_SET;
    first_of([
        (
            expectation.awaits(&Until::Deleted) && has_more,
            "until",
            "a deleted object can be nothing else; remove the other conditions",
        ),
        (
            healths > 1,
            "until",
            "all of a list must hold, and an app has one health at a time; for any of several, use `ready`",
        ),
        (
            is_one && expectation.min_count.is_some_and(|count| count > 1),
            "minCount",
            "only one object can have this name; for its children, use `children: {minCount: N}`",
        ),
        (
            policy.stable_for > GoDuration::default() && Timeout::After(policy.stable_for) >= policy.timeout,
            "stableFor",
            "`stableFor` leaves no time before the timeout; raise `timeout`",
        ),
    ])
}
