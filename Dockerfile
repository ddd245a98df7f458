# Keelson for CI jobs: docker build --build-arg VERSION=v1.2.3 -t keelson .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN PLATFORMS="linux/$(go env GOARCH)" scripts/dist \
 && mkdir /out && tar -C /out --strip-components=1 -xzf dist/*.tar.gz

FROM debian:trixie-slim
# git serves branch claims, --changed-since and charts in git, and ssh those of them behind a key.
# CI systems check out as one user and run the job as another, which git refuses by default.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && git config --system --add safe.directory '*'
COPY --from=build /out/keelson /usr/local/bin/keelson
COPY --from=build /out/LICENSE /usr/share/doc/keelson/LICENSE
# There is no ENTRYPOINT, since CI systems start a shell in the image.
CMD ["keelson", "--help"]
