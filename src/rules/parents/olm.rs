//! OLM v0: a Subscription names its ClusterServiceVersion in status, and owns nothing.
//!
//! <https://github.com/operator-framework/operator-lifecycle-manager/blob/master/pkg/controller/operators/catalog/operator.go>

use super::operator::{Filters, Operator};
use super::{RuleContext, descendants};
use crate::rules::health::{Checks, condition, conditions};
use crate::rules::store::CachedObject;
use crate::rules::{Blocker, Severity, Verdict, WatchSpec};
use crate::spec::kinds::OLM;
use crate::spec::kinds::{CSV, GroupKind, INSTALL_PLAN, SUBSCRIPTION};
use crate::spec::{Expectation, Spec, parse_version};
use crate::util::json::text;

const OPERATOR_GROUP: GroupKind<'_> = GroupKind::new(OLM, "OperatorGroup");
/// These may be stale, or about a neighbour, so they explain a wait and never end one.
const DIAGNOSTICS: [&str; 5] = [
    "CatalogSourcesUnhealthy",
    "ResolutionFailed",
    "BundleUnpacking",
    "BundleUnpackFailed",
    "InstallPlanPending",
];

pub const OPERATOR: Operator = Operator {
    kinds: &[],
    parents: &[SUBSCRIPTION],
    watches,
    reads: &[
        (CSV, &[&["spec", "version"], &["status"]]),
        (
            INSTALL_PLAN,
            &[
                &["spec"],
                &["status", "phase"],
                &["status", "message"],
                &["status", "conditions"],
            ],
        ),
    ],
    rule: judge,
    filters: Filters::None,
    replaces_script: true,
};

fn watches(expectation: &Expectation, _: &Spec) -> Vec<WatchSpec> {
    let namespace = expectation.within.as_deref();
    let explaining =
        [INSTALL_PLAN, OPERATOR_GROUP].map(|kind| WatchSpec::of(kind, namespace).optional());
    [WatchSpec::of(CSV, namespace)]
        .into_iter()
        .chain(explaining)
        .chain(descendants::pod_reasons(namespace))
        .collect()
}

fn judge(subscription: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    if let Some(unsettled) = context.unsettled(subscription) {
        return unsettled;
    }
    let install = Install {
        subscription,
        context,
    };
    let (current, installed) = (install.status("currentCSV"), install.status("installedCSV"));
    let is_pending = install.is_true("InstallPlanPending") || install.is_true("BundleUnpacking");
    let settled = (!installed.is_empty() && installed == current && !is_pending)
        .then(|| install.version(installed));
    if let Some(verdict) = settled.clone().filter(Verdict::holds) {
        return verdict;
    }
    if let Some(failure) = install.plan_failure() {
        return failure;
    }
    if install.awaits_approval() {
        return install.approval(installed, current);
    }
    settled.unwrap_or_else(|| install.under_way(current))
}

struct Install<'a, 's> {
    subscription: &'a CachedObject,
    context: &'a RuleContext<'s>,
}

impl Install<'_, '_> {
    fn status(&self, field: &str) -> &str {
        text(self.subscription.body(), &["status", field])
    }

    fn is_true(&self, kind: &str) -> bool {
        condition(self.subscription.body(), kind).is_some_and(|condition| condition.is_true())
    }

    fn plan_name(&self) -> &str {
        text(
            self.subscription.body(),
            &["status", "installPlanRef", "name"],
        )
    }

    fn plan(&self) -> Option<&CachedObject> {
        self.context.view.get(
            INSTALL_PLAN,
            self.subscription.namespace(),
            self.plan_name(),
        )
    }

    fn plan_failure(&self) -> Option<Verdict> {
        let remedy = "OLM never runs a failed plan again; delete it to get a new one";
        if let Some(plan) = self.plan() {
            // A script cannot say that a failure is final.
            let health = Checks::judge_without_scripts(plan.body());
            return health.is_final.then(|| {
                self.context
                    .failed(plan, format!("is {}; {remedy}", health.message))
            });
        }
        // Without the plan, the condition may be left from an earlier one.
        let failed = condition(self.subscription.body(), "InstallPlanFailed")
            .filter(crate::rules::health::Condition::is_true)?;
        Some(
            self.context
                .failing(self.subscription, format!("has {failed}; {remedy}")),
        )
    }

    fn awaits_approval(&self) -> bool {
        let pending = condition(self.subscription.body(), "InstallPlanPending");
        match self.plan() {
            Some(plan) => {
                plan.body()["status"]["phase"] == "RequiresApproval"
                    && plan.body()["spec"]["approved"] != true
            }
            None => pending
                .is_some_and(|pending| pending.is_true() && pending.reason == "RequiresApproval"),
        }
    }

    fn approval(&self, installed: &str, current: &str) -> Verdict {
        let (plan, namespace) = (self.plan_name(), self.subscription.namespace());
        let running = (!installed.is_empty()).then(|| self.version(installed));
        if running.as_ref().is_some_and(Verdict::holds) {
            let subject = self.context.subject(self.subscription);
            return Verdict::notice(format!(
                "{subject} runs {installed}; InstallPlan {plan} for {current} awaits approval"
            ));
        }
        let command = format!(
            "kubectl patch installplan {plan} -n {namespace} --type merge -p '{{\"spec\":{{\"approved\":true}}}}'"
        );
        let message =
            format!("needs manual approval of InstallPlan {plan} for {current}: {command}");
        self.context
            .waiting(self.subscription, message)
            .and(running.unwrap_or_else(Verdict::pass))
    }

    fn under_way(&self, current: &str) -> Verdict {
        if current.is_empty() {
            let message = format!(
                "names no ClusterServiceVersion yet{}{}{}",
                self.operator_groups(),
                self.diagnostics(),
                self.strangers("")
            );
            return self.context.waiting(self.subscription, message);
        }
        let verdict = self.version(current);
        if verdict.holds() {
            self.context.waiting(
                self.subscription,
                format!("is still installing {current}{}", self.diagnostics()),
            )
        } else {
            verdict
        }
    }

    /// Judges the ClusterServiceVersion of this name.
    fn version(&self, name: &str) -> Verdict {
        let Some(csv) = self
            .context
            .view
            .get(CSV, self.subscription.namespace(), name)
        else {
            let message = format!(
                "names ClusterServiceVersion {name}, which does not exist yet{}{}",
                self.diagnostics(),
                self.strangers(name)
            );
            return self.context.waiting(self.subscription, message);
        };
        let [phase, reason, message] =
            ["phase", "reason", "message"].map(|field| text(csv.body(), &["status", field]));
        let health = self.context.health(csv);
        match phase {
            _ if is_copy(csv) => {
                let origin = csv.label("olm.copiedFrom").unwrap_or("another namespace");
                self.context.waiting(
                    csv,
                    format!("is only a copy from {origin}, not this Subscription's own"),
                )
            }
            "Replacing" | "Deleting" => self
                .context
                .waiting(csv, format!("is superseded ({phase}): {message}")),
            "Failed" if reason == "InstallComponentFailedNoRetry" => {
                let said = health.blockers.first().map_or_else(
                    || format!("is Failed: {reason}: {message}"),
                    |blocker| blocker.message.clone(),
                );
                Blocker::new(self.context.subject(csv), Severity::Failed, said).into()
            }
            _ if !health.holds() => health,
            "Succeeded" => at_least(text(csv.body(), &["spec", "version"]), csv, self.context),
            "Failed" => self
                .context
                .failing(csv, format!("is Failed: {reason}: {message}")),
            _ => self.context.waiting(
                csv,
                format!("has not Succeeded: {phase} {reason} {message}"),
            ),
        }
    }

    fn diagnostics(&self) -> String {
        let raised = conditions(self.subscription.body())
            .filter(|condition| condition.is_true() && DIAGNOSTICS.contains(&condition.kind));
        raised
            .map(|condition| ["; ", &condition.to_string()].concat())
            .collect()
    }

    /// With none or several, OLM gives up without writing a condition.
    fn operator_groups(&self) -> String {
        let namespace = self.subscription.namespace();
        match self
            .context
            .view
            .table(OPERATOR_GROUP)
            .map(|_| self.context.view.all(OPERATOR_GROUP, namespace).count())
        {
            None | Some(1) => String::new(),
            Some(count) => format!(
                "; namespace {namespace} has {count} OperatorGroups, and OLM needs exactly one"
            ),
        }
    }

    /// Versions that a reader might take for this Subscription's.
    fn strangers(&self, wanted: &str) -> String {
        let package = text(self.subscription.body(), &["spec", "name"]);
        let stem = wanted
            .split('.')
            .next()
            .filter(|stem| !stem.is_empty())
            .unwrap_or(package);
        let similar = self
            .context
            .view
            .all(CSV, self.subscription.namespace())
            .filter(|csv| !stem.is_empty() && csv.name().starts_with(stem));
        let explained = similar.take(3).map(|csv| {
            let why = match csv.name() {
                _ if is_copy(csv) => "is only a copy",
                name if name == self.status("installedCSV") => "is the version being superseded",
                name if name.split('.').next() == Some(stem) => {
                    "is a leftover that the Subscription does not name"
                }
                _ => "only has a similar name",
            };
            ["; ", csv.name(), " ", why].concat()
        });
        explained.collect()
    }
}

fn is_copy(csv: &CachedObject) -> bool {
    csv.label("olm.copiedFrom").is_some() || csv.body()["status"]["reason"] == "Copied"
}

/// Checks `minVersion`, if one was asked for.
pub fn at_least(version: &str, subject: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    let Some(least) = &context.expectation.min_version else {
        return Verdict::pass();
    };
    match (parse_version(version), parse_version(least)) {
        (Ok(found), Ok(least)) if found.cmp_precedence(&least).is_ge() => Verdict::pass(),
        (Ok(_), _) => context.waiting(
            subject,
            format!("is at version {version}, below minVersion {least}"),
        ),
        (Err(_), _) => context.waiting(
            subject,
            format!("states no version to compare with minVersion {least}"),
        ),
    }
}
