# Pushes an image for amd64 and arm64 on each version tag. Tag only a commit on which `tests/run` has passed.
# It needs the variable IMAGE (registry and repository) and the secrets REGISTRY_USER and REGISTRY_TOKEN.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  IMAGE: ${{ vars.IMAGE }}
  REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - name: Build and check
        run: |
          docker build --file deploy/Dockerfile --tag built .
          test "$(docker run --rm built --version)" = "wavegate ${GITHUB_REF_NAME#v}"
          test "$(docker image inspect --format '{{.Size}}' built)" -lt 25000000
      - name: Push
        env:
          TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}" <<<"$TOKEN"
          docker tag built "$IMAGE:${GITHUB_REF_NAME#v}-$ARCH"
          docker push "$IMAGE:${GITHUB_REF_NAME#v}-$ARCH"
  join:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - name: Push one tag for both
        env:
          TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}" <<<"$TOKEN"
          tag=$IMAGE:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
