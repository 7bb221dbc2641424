# From the repository's root: docker build -f deploy/Dockerfile -t IMAGE .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock plugin.yaml ./
COPY src src
# Cargo wants the files of every declared target to exist.
COPY tests/cluster/main.rs tests/cluster/
COPY benches/peers/main.rs benches/peers/
# Static, because it is also copied into Argo CD's image. tests/harness/start builds it in the same way.
RUN cargo rustc --locked --release --bin wavegate -- -C target-feature=+crt-static

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/wavegate /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/wavegate"]
