//! wavegate and its peers on the same input. It prints a table, and asserts only that each did its work.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/fake.rs"]
mod fake;
mod measure;
mod memory;
mod render;
mod rollout;
mod scale;
mod status;
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/cluster/support/mod.rs"]
mod support;
mod sync;
mod wait;

fn main() {
    let asked: Vec<_> = std::env::args().skip(1).collect();
    let groups: [(_, fn()); 8] = [
        ("render", render::all),
        ("wait", wait::all),
        ("sync", sync::all),
        ("crowd", sync::crowd),
        ("scale", scale::all),
        ("memory", memory::all),
        ("rollout", rollout::all),
        ("status", status::all),
    ];
    for name in &asked {
        assert!(
            groups.iter().any(|(known, _)| known == name),
            "there is no group `{name}`"
        );
    }
    println!("| Work | wavegate | Peer | Target | Met |\n|---|---|---|---|---|");
    for (_, group) in groups
        .into_iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|one| one == name))
    {
        group();
    }
}
