SANDBOX := bin/sandbox
SANDBOX_FLAGS := --dir .sandbox --charts test/sandbox/charts --age-key test/sandbox/demo-age-key.txt

# Only the race detector needs C. Everything else is built as a release is, so the libraries are compiled just twice.
export CGO_ENABLED := 0

.PHONY: chromium build dist dist-check sandbox sandbox-down demo test test-race test-unit lint bench faults conformance $(SANDBOX)

build: ## bin/keelson
	go build -o bin/keelson ./cmd/keelson

dist: ## archives and checksums in dist/; PLATFORMS='linux/amd64 darwin/arm64' and VERSION=v1.2.3 choose
	scripts/dist

dist-check: ## build this machine's archive, and run what is in it outside the checkout
	scripts/dist-check

$(SANDBOX):
	go build -C test/sandbox -o ../../$(SANDBOX) .

sandbox: $(SANDBOX) ## five local clusters, left running; then `. .sandbox/env`
	$(SANDBOX) up $(SANDBOX_FLAGS)

sandbox-down: $(SANDBOX)
	$(SANDBOX) down --dir .sandbox

demo: build sandbox ## an install, a promotion, a failure that a gate catches, a rollback and a report
	scripts/demo

# The end-to-end tests start a sandbox of their own, so they do not run beside the others. Stories spend much of their
# time waiting, so more run at once than there are cores. The race detector makes each command several times
# slower, so it watches only the stories in which the most happens at once. Vetting is left to lint.
E2E := -count=1 -parallel 4 -timeout 70m ./test/e2e
CONCURRENT := AtOnce|Lease|Signal|Random|Cluster|Needs|Twin

test: chromium
	go test -vet=off -skip '$(CONCURRENT)' $(E2E)
	go test -C test/sandbox -vet=off -p 1 -timeout 20m ./...
	CGO_ENABLED=1 go test -vet=off -race -count=1 $$(go list ./... | grep -v /test/e2e)
	CGO_ENABLED=1 go test -vet=off -race -run '$(CONCURRENT)' $(E2E)

test-race: chromium ## every end-to-end test, under the race detector
	CGO_ENABLED=1 go test -race $(E2E)

chromium: ## the browser that the tests of the HTML report need; Debian's is installed if there is none
	scripts/chromium >/dev/null

test-unit: ## the tests that need no sandbox
	go test ./cmd/... ./pkg/... ./health/... ./test/headercheck

lint:
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; }
	$$(scripts/tool actionlint) -shellcheck= -pyflakes= $(filter-out %/gitlab.yaml,$(wildcard examples/pipelines/*.yaml))
	go run ./test/headercheck
	go vet ./...
	go vet -C test/sandbox ./...
	lint=$$(scripts/tool golangci-lint) && $$lint run ./... && cd test/sandbox && $$lint run ./...

bench: ## Keelson beside Helmfile; CHARTS=DIR uses real charts, ONLY=REGEXP picks rows, and docs/performance.md has the rest
	go run ./test/bench -charts '$(CHARTS)' -only '$(value ONLY)' -rounds '$(or $(ROUNDS),3)' -clusters '$(or $(CLUSTERS),5)' \
		-keep '$(KEEP)' $(if $(SKIP_HELMFILE),-skip-helmfile)

faults: ## interrupt applies, a rollback, holds and a rename at every write; `make test` tries a sample
	KEELSON_FAULTS=all go test -count=1 -timeout 60m -parallel 8 -run 'Interrupted' ./test/e2e

conformance: ## generated histories beside the real Helm, HISTORIES=N from the seed FIRST=N; or the charts in CHARTS=DIR
ifdef CHARTS
	KEELSON_CHARTS='$(abspath $(CHARTS))' go test -count=1 -timeout 0 -v -run 'TestChartsAgreeWithHelm' ./test/e2e
else
	KEELSON_HISTORIES='$(or $(HISTORIES),500)' KEELSON_FIRST_HISTORY='$(or $(FIRST),1)' \
		go test -count=1 -timeout 0 -parallel 6 -v -run 'TestHistoriesAgreeWithHelm' ./test/e2e
endif
