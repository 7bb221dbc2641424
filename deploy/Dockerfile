# From the repository's root: docker build -f deploy/Dockerfile -t IMAGE .
# With --platform for another CPU, it cross-compiles and needs no emulator.
FROM --platform=$BUILDPLATFORM rust:1.95-bookworm AS toolchain

FROM toolchain AS build
ARG TARGETARCH
ENV BINARIES=/binaries
WORKDIR /source
COPY . .
# tests/release runs this very line.
RUN install -D "$(deploy/release/build "linux-$TARGETARCH")" "$BINARIES/linux-$TARGETARCH/wavegate"

FROM scratch
ARG TARGETARCH
COPY --from=toolchain /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /binaries/linux-$TARGETARCH/wavegate /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/wavegate"]
