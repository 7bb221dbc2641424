# Turns lines of `cargo tree`, "NAME vVERSION ...|LICENSE|", into a CycloneDX document. The first line is wavegate.
# A scanner would find nothing in a stripped static binary, and too much in Cargo.lock.
def library($name; $version; $license):
  {type: "library", name: $name, version: $version}
  + if $license == "" then {} else {licenses: [{expression: ($license | gsub(" */ *"; " OR "))}]} end;

[
  inputs
  | capture("^(?<name>[^ ]+) v(?<version>[^ |]+).*[|](?<license>[^|]*)[|]")
  | library(.name; .version; .license) + {purl: "pkg:cargo/\(.name)@\(.version | @uri)"}
]
| {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: {component: (.[0] + {type: "application", hashes: [{alg: "SHA-256", content: $sha256}]})},
    components: ((.[1:] | unique) + [
      library("rust-std"; $rust; "MIT OR Apache-2.0") + {cpe: "cpe:2.3:a:rust-lang:rust:\($rust):*:*:*:*:*:*:*"},
      ($glibc | select(. != "") | library("glibc"; .; "LGPL-2.1-or-later") + {cpe: "cpe:2.3:a:gnu:glibc:\(.):*:*:*:*:*:*:*"})
    ])
  }
