BIN := $(CURDIR)/bin
TOOLS := $(CURDIR)/.tools/bin
GOTEST := go test -exec $(CURDIR)/scripts/offline

.PHONY: build run tools test lint

build:
	go build -o $(BIN)/ ./cmd/davit

run: build
	$(BIN)/davit apply -f examples/local.yaml --yes
	@echo
	@echo 'Use it:    bin/davit kubeconfig -f examples/local.yaml --merge && kubectl --context davit-dev get nodes'
	@echo 'Remove it: bin/davit destroy -f examples/local.yaml'

tools:
	scripts/tools
	go mod download

test: tools
	$(GOTEST) -p 2 -timeout 40m ./...

lint: tools
	$(TOOLS)/golangci-lint run ./...
	go vet ./...
