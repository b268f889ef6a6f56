FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/bot ./cmd/bot \
    && mkdir /out/home

# It has root certificates and /tmp, but no shell: an MCP server must be reached by its url.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bot /usr/local/bin/bot
COPY --from=build --chown=65532:65532 /out/home /var/lib/bobbin
USER 65532:65532
# config.toml and data/ live here.
WORKDIR /var/lib/bobbin
VOLUME /var/lib/bobbin
EXPOSE 8321
ENTRYPOINT ["/usr/local/bin/bot"]
