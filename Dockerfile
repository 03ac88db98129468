FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api api
COPY cmd/davit cmd/davit
COPY deploy deploy
COPY internal internal
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -tags kustomize_disable_go_plugin_support -trimpath -ldflags='-s -w' -o /davit ./cmd/davit

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /davit /davit
USER 65532:65532
ENTRYPOINT ["/davit"]
