use clap::Parser;

use super::*;

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    args: ExpectationArgs,
}

/// As on a cluster that serves Widgets, and Gadgets in two groups.
fn read(line: &str) -> Result<String> {
    let arguments: Vec<_> = format!("wait {line}")
        .split(' ')
        .map(String::from)
        .collect();
    let args = Command::try_parse_from(&arguments).unwrap().args;
    let kinds = [("a.io", "Widget"), ("a.io", "Gadget"), ("b.io", "Gadget")]
        .map(|(group, kind)| Kind::new(group, kind));
    let served = |spelling: &str| match spelling {
        "widget" | "wd" => &kinds[..1],
        "gadget" => &kinds[1..],
        _ => &[],
    };
    let mut items = args.items("prod", false)?;
    complete_kinds(&mut items, served, &args.line(&arguments))?;
    let spec = args.spec(items, "prod", None, None)?;
    spec.check()?;
    let all: Vec<_> = spec.expectations.iter().map(ToString::to_string).collect();
    Ok(all.join("; "))
}

#[track_caller]
fn assert_reads(table: &[(&str, &str)]) {
    for (line, meaning) in table {
        assert_eq!(read(line).as_deref(), Ok(*meaning), "{line}");
    }
}

#[test]
fn lines_that_worked_before_keep_their_meaning() {
    assert_reads(&[
        ("deploy job", "Deployment in prod; Job in prod"),
        ("deploy job/a", "Deployment in prod; Job/prod/a"),
        (
            "crd things.a.io",
            "CustomResourceDefinition; things.a.io in prod",
        ),
        ("apps", "Application in argocd"),
        ("[none,pod/a]", "Pod/prod/a"),
        ("pod/a -l x=y", "Pod/prod/a with x=y"),
        ("app/a --until synced", "Application/argocd/a (synced)"),
    ]);
}

#[test]
fn it_reads_the_lines_of_kubectl() {
    assert_reads(&[
        ("deploy shop", "Deployment/prod/shop"),
        (
            "deploy shop job",
            "Deployment/prod/shop; Deployment/prod/job",
        ),
        ("deploy,svc shop", "Deployment/prod/shop; Service/prod/shop"),
        ("deploy,job --all", "Deployment in prod; Job in prod"),
        ("clusterrole system:node", "ClusterRole/system:node"),
        ("wd main", "Widget.a.io/prod/main"),
        ("widget/main", "Widget.a.io/prod/main"),
        ("po --field-selector a=b -A", "Pod where a=b"),
        ("po a --for=jsonpath=.b=c", "Pod/prod/a (jsonpath={.b}=c)"),
        (
            "po a --for=jsonpath={.b} --for=healthy",
            "Pod/prod/a (healthy, jsonpath={.b})",
        ),
    ]);
}

#[test]
fn it_reads_the_lines_of_argocd() {
    assert_reads(&[
        (
            "a --health --suspended --sync",
            "Application/argocd/a (Healthy or Suspended, Synced)",
        ),
        (
            "job team/b --sync",
            "Application/argocd/job (Synced); Application/team/b (Synced)",
        ),
        ("app a --operation", "Application/argocd/a (no operation)"),
        (
            "-l x=y --degraded",
            "Application in argocd with x=y (Degraded)",
        ),
        (
            "appset/a --revision ABC1234",
            "ApplicationSet/argocd/a (at commit abc1234)",
        ),
    ]);
}

#[test]
fn a_flag_that_would_have_no_effect_is_refused() {
    for (line, message) in [
        ("deploy/a --health", "--health is for Applications"),
        (
            "app/a job/b --revision abc1234",
            "--revision is for Applications",
        ),
        ("a --revision abc1234 --for delete", "nothing else"),
        ("po/a --for jsonpath=.a --for delete", "nothing else"),
        ("deploy shop --all", "--all is for kinds"),
        ("--health", "nothing to wait for"),
        ("--all", "nothing to wait for"),
        ("deploy,", "is not a kind"),
    ] {
        let error = read(line).unwrap_err();
        assert!(error.message.contains(message), "{line}: {error}");
    }
}

#[test]
fn each_command_in_a_hint_works() {
    for (line, hinted) in [
        ("shop -n shop", &["application/shop -n shop"][..]),
        (
            "-n deploymnet deploymnet job",
            &["-n deploymnet deployment/job"],
        ),
        (
            "kafka/main --timeout 5m",
            &["kafka.kafka.strimzi.io/main --timeout 5m"],
        ),
        ("deploy shop job/a", &["deploy/shop job/a"]),
        ("gadget,job", &["gadget.a.io,job", "gadget.b.io,job"]),
        ("deploy,job shop --all", &["deploy,job --all"]),
        ("children", &["--children deployment/web"]),
        ("pod/a,pod/b", &["deployment/web job/migrate"]),
    ] {
        let help = read(line).unwrap_err().help.unwrap();
        let commands: Vec<_> = help
            .split('`')
            .filter_map(|part| part.strip_prefix("wavegate wait "))
            .collect();
        assert_eq!(commands, hinted, "{line}: {help}");
        for command in commands {
            read(command).unwrap();
        }
    }
}

#[test]
fn hints_name_flags_rather_than_settings() {
    for (line, flag) in [
        ("pod/a --for synced", "--for healthy"),
        ("app/a --for healthy --for degraded", "--suspended"),
        (
            "{\"kind\":\"app\",\"resources\":\"a:b:c\"}",
            "--argocd-server",
        ),
        ("pod/a --stable-for 1h", "--timeout"),
        ("pod a*", "--selector"),
    ] {
        let help = read(line).unwrap_err().help.unwrap();
        assert!(help.contains(flag), "{line}: {help}");
    }
}
