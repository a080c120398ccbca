# Programs that are missing are fetched by scripts/tools into .cache/.
# "env" in a recipe makes the make of macOS look programs up on this PATH.
export PATH := $(CURDIR)/.cache/tools/bin:$(PATH):$(CURDIR)/.cache/services/bin

# Shared between checkouts, this cache reports findings under the paths of another.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint

VERSION ?=
PREFIX ?= $(HOME)/.local
TESTFLAGS ?=
BENCHFLAGS ?=
TORTUREFLAGS ?= local hub plants
FUZZTIME ?= 30s
FUZZ ?= .
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
LDFLAGS := -s -w -X github.com/agentcoord/coord/internal/host/buildinfo.version=$(VERSION)

# Every build of the binary has these flags, so that all share Go's cache.
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)'

# The tests get their build flags from the environment, so that the coord they build has them too.
ifeq ($(filter -race,$(TESTFLAGS)),)
# These are the flags of BUILD. Most tests wait more than they compute, so four packages run at once.
TESTENV := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath -p=4"
else
# SQLite keeps its data outside Go's heap, where the race detector is blind, and would only be slowed.
TESTENV := GOFLAGS="$$(go env GOFLAGS) -gcflags=modernc.org/sqlite/lib=-race=false -gcflags=modernc.org/libc/...=-race=false"
endif

# This runs a command, and fails if a process that it started outlives it.
STRAYS := .cache/strays

.PHONY: $(STRAYS) build install dist check-install test cover e2e upgrade lint gen check-gen cross bench torture fuzz

build:
	$(BUILD) -o bin/coord ./cmd/coord

# A rename replaces the binary under running daemons and bridges without harm.
install: build
	mkdir -p '$(PREFIX)/bin'
	cp bin/coord '$(PREFIX)/bin/.coord.new'
	mv -f '$(PREFIX)/bin/.coord.new' '$(PREFIX)/bin/coord'
	@command -v coord >/dev/null || echo 'Add $(PREFIX)/bin to your PATH.'

dist:
	rm -rf dist
	mkdir dist
	go build -o .cache/dist/gen ./tools/gen
	set -e; for target in $(TARGETS); do \
		os=$${target%/*} arch=$${target#*/}; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o .cache/dist/$$target/coord ./cmd/coord; \
		SOURCE_DATE_EPOCH=$$(git log -1 --format=%ct) .cache/dist/gen archive \
			.cache/dist/$$target/coord coord_$(or $(VERSION),devel)_$${os}_$$arch dist; \
	done

# It needs this machine's archive in dist/, and clones the last commit.
check-install:
	scripts/try-install archive
	scripts/try-install clone

$(STRAYS):
	CGO_ENABLED=0 go build -trimpath -o $@ ./tools/strays

# "make lint" runs vet.
test: $(STRAYS)
	scripts/tools test
	$(TESTENV) $(STRAYS) go test -vet off -parallel 4 -timeout 30m $(TESTFLAGS) ./...

cover: $(STRAYS)
	scripts/tools test
	$(STRAYS) scripts/cover $(TESTFLAGS)

# Runs each fuzz test whose FOLDER:NAME matches FUZZ. What fails is kept in its testdata/fuzz.
fuzz:
	set -e; for target in $$(git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | sed 's|/[^/]*:func |:|' | grep -E '$(FUZZ)'); do \
		echo $$target; \
		go test -run '^$$' -fuzz "^$${target#*:}$$" -fuzztime $(FUZZTIME) ./$${target%:*}; \
	done

# The suites take turns, since real editors and browsers together starve a small machine.
e2e: $(STRAYS)
	scripts/tools e2e
	$(MAKE) e2e/node_modules e2e/editors/node_modules
	$(STRAYS) go test -p 1 -timeout 30m -tags e2e $(TESTFLAGS) ./e2e/...

# It builds the last release from git's history, which a shallow clone lacks.
upgrade: $(STRAYS)
	scripts/tools test
	$(STRAYS) go test -count 1 -tags e2e,history $(TESTFLAGS) ./e2e/upgrade

lint:
	scripts/tools lint
	go vet -tags e2e,history ./...
	env golangci-lint run ./...
	env buf lint
	env shellcheck .ci/run scripts/*
	scripts/tools e2e
	$(MAKE) e2e/node_modules internal/editors/opencode/node_modules
	env npm --prefix e2e run --silent lint
	env npm --prefix internal/editors/opencode run --silent lint

# No package's install script runs.
%/node_modules: %/package-lock.json
	env npm --prefix $* ci --ignore-scripts --no-audit --no-fund
	touch $@

gen:
	scripts/tools lint
	env buf generate
	go run ./tools/gen reference docs/reference
	go run ./tools/gen promises add
	scripts/tools test
	go test -count 1 ./promises -args -add

# Fails if generated code, a reference or go.mod is out of date, or a promise is broken.
check-gen:
	scripts/tools lint
	rm -rf .cache/gen
	env buf generate --output .cache/gen
	diff -r -x '*.proto' -x errcode -x '*_test.go' -x doc.go proto .cache/gen/proto
	go run ./tools/gen reference .cache/gen/reference
	diff -r docs/reference .cache/gen/reference
	go run ./tools/gen links
	go run ./tools/gen promises check
	go mod tidy -diff

# With the flags of dist, it compiles only the tests anew.
cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet -trimpath ./...

bench: $(STRAYS)
	scripts/tools e2e
	$(STRAYS) go run ./bench $(BENCHFLAGS)

torture: $(STRAYS)
	scripts/tools test
	CGO_ENABLED=0 $(STRAYS) go run -trimpath ./torture $(TORTUREFLAGS)
