# Building and `make test` need only Go. Every other tool is installed into CACHE on first use.
CACHE         ?= $(CURDIR)/.cache
BUF           ?= $(CACHE)/buf/bin/buf
GOLANGCI_LINT ?= $(CACHE)/golangci-lint/bin/golangci-lint
PYTHON        ?= python3

INTEROP := services/e2e/interop
CONSOLE := services/scheduler/internal/console
VENV    := $(CACHE)/venv
AIRFLOW := $(CACHE)/airflow
JARS    := $(CACHE)/jars
FLINK   := $(CACHE)/flink
SERVERS := $(CACHE)/servers
TRINO   := $(CACHE)/trino
MYSQL   := $(CACHE)/mysql
AZURITE := $(CACHE)/azurite
WEB     := $(CACHE)/web
GCS     := $(CACHE)/bin/fake-gcs-server
DEPLOY  := $(CACHE)/deploy
CLIENTS := $(CACHE)/clients
SHIFTED := $(CACHE)/shifted/serac

BUF_PACKAGE     := buf=1.66.0
LINT_PACKAGE    := golangci-lint=2.12.2
SERVER_PACKAGES := seaweedfs=4.18 postgresql=18
TRINO_PACKAGE   := trino-server=434
AZURITE_PACKAGE := azurite@3.37.0
CLIENT_PACKAGES := grpcurl=1.9.3 jq=1.8 curl=8
WEB_PACKAGES    := typescript@7.1.2 eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 prettier@3.10.3
MYSQL_PACKAGE   := mysql-server=9.6.0
DEPLOY_PACKAGES := kubernetes-helm=4.2.0 kubernetes-server=1.34.3 etcd=3.4.16 docker-compose=5.5.1
# The benchmark's peers. Each is installed into a directory that is named for its version.
PEERS           ?= iceberg-go-0.7.0 zamboni-0.7.0 bergman-0.3.0
# The definitions of the custom resources that the chart makes, as files of Go modules.
DEPLOY_CRDS     := github.com/kedacore/keda/v2@v2.17.2:config/crd/bases/keda.sh_scaledobjects.yaml \
	github.com/cert-manager/cert-manager@v1.18.2:deploy/crds/crd-certificates.yaml \
	$(foreach kind,servicemonitors prometheusrules,\
	github.com/prometheus-operator/prometheus-operator@v0.85.0:example/prometheus-operator-crd/monitoring.coreos.com_$(kind).yaml)
# A directory with prometheus and promtool.
PROMETHEUS      ?= $(CACHE)/prometheus/usr/bin
DEPLOY_TOOLS    := $(DEPLOY)/.done $(PROMETHEUS)/promtool $(CACHE)/bin/nats-server

HARNESS_ENV := PATH="$(SERVERS)/bin:$$PATH" PYTHONPATH="$(CURDIR)/services/e2e" ICEBERG_JARS="$(JARS)" FLINK_JARS="$(FLINK)" \
	TRINO_PREFIX="$(TRINO)" MYSQL_PREFIX="$(MYSQL)" SERAC_SHIFTED="$(SHIFTED)" \
	DEPLOY_PREFIX="$(DEPLOY)" PROMETHEUS_BIN="$(PROMETHEUS)" NATS_SERVER="$(CACHE)/bin/nats-server" \
	CLIENTS_PREFIX="$(CLIENTS)" AZURITE_PREFIX="$(AZURITE)" FAKE_GCS_SERVER="$(GCS)"
HARNESS := $(HARNESS_ENV) $(VENV)/bin/python

export CGO_ENABLED := 0
# Debug information is a quarter of the time that the dependencies take to compile. Stack traces do not need it.
export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false
# Property tests draw the same cases every time. 0 draws new ones.
export RAPID_SEED ?= 1

.DEFAULT_GOAL := help
.PHONY: help build dist demo test generate lint lint-go lint-portable lint-proto lint-python lint-console interop interop-console screenshots interop-go interop-airflow interop-engines engines interop-deploy soak bench bench-peers bench-report $(SHIFTED)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the CLI and the four services into bin/
	go build -o bin/ ./services/...

dist: ## Build release archives and Debian packages into dist/; see docs/deploy.md
	deploy/dist/build.sh

demo: build ## Build a neglected lake, maintain it, and show before and after
	bin/serac demo

# On an empty build cache most of the time goes on compiling. So `make lint` runs go vet, the largest modules are compiled
# without inlining or, where the tests spend little time, optimisation, and garbage is collected less often. One job more than
# there are cores fills the time that tests spend waiting.
OURS  := github.com/serac-lakehouse/serac
LARGE := github.com/apache github.com/substrait-io github.com/antlr4-go github.com/goccy github.com/twmb google.golang.org golang.org/x \
	$(OURS)/services/internal/lake $(OURS)/services/internal/plan $(OURS)/services/internal/query $(OURS)/services/telemetry
IDLE  := github.com/aws github.com/Azure github.com/AzureAD github.com/nats-io github.com/jackc github.com/go-sql-driver github.com/uptrace \
	github.com/prometheus go.opentelemetry.io github.com/grpc-ecosystem github.com/andybalholm github.com/apache/thrift \
	github.com/apache/arrow-go/v18/arrow/compute github.com/apache/arrow-go/v18/arrow/flight $(OURS)/gen $(OURS)/pkg \
	$(addprefix $(OURS)/services/,cli executor scanner scheduler standalone internal/platform internal/laketest)
QUICK := $(foreach module,$(LARGE),'-gcflags=$(module)/...=-dwarf=false -l') $(foreach module,$(IDLE),'-gcflags=$(module)/...=-dwarf=false -l -N')
# These two suites need only Go too, but take minutes, so `make interop-go` runs them.
LONG  := $(OURS)/services/e2e $(OURS)/services/executor/internal/step
SHORT  = $(filter-out $(LONG),$(shell go list ./...))
# The slowest of the rest start first, so that no core idles at the end.
FIRST := $(OURS)/services/internal/page $(OURS)/services/scheduler
test: ## Run the quick tests, which need only Go
	@GOGC=400 GOFLAGS="$(GOFLAGS) $(QUICK)" go test -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) -vet=off $(FIRST) $(filter-out $(FIRST),$(SHORT))

generate: $(BUF) ## Regenerate gen/ from proto/
	find gen -type f ! -path gen/openapi/openapi.go -delete
	$(BUF) generate

lint: lint-go lint-portable lint-proto lint-python lint-console ## Run every linter

# Cached findings carry their checkout's paths, which no exclusion matches in another.
lint-go: $(GOLANGCI_LINT) ## Run golangci-lint, which includes go vet
	GOLANGCI_LINT_CACHE="$(CACHE)/findings/$(firstword $(shell pwd | cksum))" $(GOLANGCI_LINT) run

# The files are named, since building with the tag would compile most dependencies again.
lint-portable: ## Compile the packages that have assembly as other processors see them
	for package in $(sort $(dir $(shell find ./services -name '*_amd64.s'))); do \
		go build $$(go list -tags purego -f "{{range .GoFiles}}$$package{{.}} {{end}}" $$package) || exit; done

lint-proto: $(BUF) ## Run buf lint, and check that gen/ is current
	$(BUF) lint
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(BUF) generate --output "$$fresh" && \
		{ diff -r -q -x openapi.go gen "$$fresh/gen" || { echo "gen/ is out of date: run make generate" >&2; exit 1; }; }

lint-python: $(VENV)/.done $(AIRFLOW)/.done ## Run ruff and mypy
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	cd deploy/airflow && $(abspath $(VENV))/bin/mypy --python-executable $(abspath $(AIRFLOW))/bin/python

lint-console: $(WEB)/.done ## Run tsc, against the API's own types, eslint and prettier on the console
	node $(CONSOLE)/lint/api-types.mjs gen/openapi/serac.swagger.json > $(CONSOLE)/lint/api.d.ts
	$(WEB)/node_modules/.bin/tsc --project $(CONSOLE)
	cd $(CONSOLE) && NODE_PATH="$(WEB)/node_modules" $(WEB)/node_modules/.bin/eslint --config lint/eslint.config.cjs assets lint
	$(WEB)/node_modules/.bin/prettier --log-level warn --check $(CONSOLE)

interop: interop-console interop-go interop-airflow interop-engines ## Test against PostgreSQL, Airflow, Spark, Trino, Flink, PyIceberg, S3 and a REST catalog

# Only the packages that have such a test are linked.
SERVED      := Postgres|Fleet|AtLength
HAVE_SERVED  = $(filter-out $(LONG),$(sort $(shell grep -rlE '^func Test[[:alnum:]]*($(SERVED))' services pkg | sed 's|/[^/]*$$||; s|^|$(OURS)/|')))
interop-go: $(VENV)/.done $(SERVERS)/.done ## Run the Go tests of each step and command, of a fleet and of PostgreSQL, and property tests at length
	@$(HARNESS) -m interop.harness.postgres go test -count=1 -timeout 30m -tags interop -run '$(SERVED)' $(HAVE_SERVED)
	$(HARNESS) -m interop.harness.postgres go test -count=1 -timeout 30m -tags interop $(LONG)

# The provider is installed as a user would, so that Airflow finds it by its entry point.
interop-airflow: build $(AIRFLOW)/.done ## Run the provider and its example DAGs under Airflow; ARGS goes to pytest
	$(AIRFLOW)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation ./deploy/airflow
	$(HARNESS_ENV) $(AIRFLOW)/bin/python -m pytest deploy/airflow $(ARGS)

interop-console: build $(VENV)/.done ## Test the console in headless Chromium; ARGS goes to pytest
	$(HARNESS) -m pytest services/e2e/console $(ARGS)

screenshots: ## Take every page of the console into CACHE/screenshots, and the Lake into docs/images
	$(MAKE) interop-console ARGS='-k test_every_page --screenshots=$(CACHE)/screenshots'
	mkdir -p docs/images && cp $(CACHE)/screenshots/lake-light.png docs/images/console.png

interop-engines: build $(SHIFTED) engines ## Run the engine tests; ARGS goes to pytest
	$(HARNESS) -m pytest $(INTEROP) $(ARGS)

engines: $(VENV)/.done $(JARS)/.done $(FLINK)/.done $(SERVERS)/.done $(TRINO)/.done $(MYSQL)/.done $(AZURITE)/.done $(CLIENTS)/.done $(GCS) $(DEPLOY_TOOLS) ## Install all that those need

interop-deploy: build $(VENV)/.done $(JARS)/.done $(SERVERS)/.done $(DEPLOY_TOOLS) ## Run only the engine tests of deploy/
	$(HARNESS) -m pytest $(INTEROP)/deploy $(ARGS)

SEED    ?= $(shell date +%s)
MINUTES ?= 30
soak: build $(VENV)/.done $(JARS)/.done $(SERVERS)/.done $(CACHE)/bin/nats-server ## Run the chaos test for MINUTES, with faults in the order of SEED
	CHAOS_SEED=$(SEED) CHAOS_MINUTES=$(MINUTES) $(HARNESS) -m pytest $(INTEROP)/chaos --capture=no $(ARGS)

RESULTS ?= $(CACHE)/bench/results-x1.json
bench: build bench-peers $(VENV)/.done $(JARS)/.done $(SERVERS)/.done $(CACHE)/bin/nats-server ## Race Serac against Spark, DuckDB and its peers; ARGS=--help says more
	BENCH_PEERS="$(subst $() ,:,$(PEERS:%=$(CACHE)/peers/%/bin))" $(HARNESS) -m bench --cache "$(CACHE)/bench" $(ARGS)

bench-peers: ## Install the PEERS. The benchmark reports any that would not install
	-$(if $(PEERS),$(MAKE) --keep-going --silent $(PEERS:%=$(CACHE)/peers/%/.done))

bench-report: $(VENV)/.done ## Put RESULTS and their chart into docs/performance.md
	@$(HARNESS) -m bench.report "$(RESULTS)" docs/performance.md

# A test cannot backdate an object on S3, so it runs a build whose clock can be set ahead. That stays out of bin/.
$(SHIFTED):
	go build -tags shiftedclock -o $@ ./services/cli/cmd/serac

# Installs depend on the checksum of what pins them, not on its date, so that a fresh clone can reuse a cache.
pin = $(CACHE)/pins/$(1).$(firstword $(shell $(2) | cksum))

$(CACHE)/pins/%:
	@mkdir -p $(@D) && rm -f $(basename $@).* && touch $@

conda = rm -rf $(1) && micromamba create --quiet --yes --prefix $(1) --channel conda-forge $(2)

$(CACHE)/buf/bin/buf: $(call pin,buf,echo $(BUF_PACKAGE))
	$(call conda,$(CACHE)/buf,$(BUF_PACKAGE))
	@touch $@

$(CACHE)/golangci-lint/bin/golangci-lint: $(call pin,golangci-lint,echo $(LINT_PACKAGE))
	$(call conda,$(CACHE)/golangci-lint,$(LINT_PACKAGE))
	@touch $@

$(GCS): $(call pin,fake-gcs-server,cat deploy/tools/fake-gcs-server/go.mod)
	GOWORK=off go build -C deploy/tools/fake-gcs-server -o $@ github.com/fsouza/fake-gcs-server

$(AZURITE)/.done: $(call pin,azurite,echo $(AZURITE_PACKAGE))
	rm -rf $(AZURITE)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(AZURITE) $(AZURITE_PACKAGE)
	@touch $@

$(WEB)/.done: $(call pin,web,echo $(WEB_PACKAGES))
	rm -rf $(WEB)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(WEB) $(WEB_PACKAGES)
	@touch $@

$(VENV)/.done: $(call pin,venv,cat $(INTEROP)/requirements.txt)
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $(INTEROP)/requirements.txt
	@touch $@

$(AIRFLOW)/.done: $(call pin,airflow,cat deploy/airflow/tests/requirements.txt)
	$(PYTHON) -m venv $(AIRFLOW)
	$(AIRFLOW)/bin/pip install --quiet --disable-pip-version-check --requirement deploy/airflow/tests/requirements.txt
	@touch $@

$(JARS)/.done: $(call pin,jars,cat $(INTEROP)/java/pom.xml)
	rm -rf $(JARS)
	mvn --batch-mode --quiet --file $(INTEROP)/java/pom.xml dependency:copy-dependencies -DoutputDirectory=$(JARS)
	@touch $@

$(FLINK)/.done: $(call pin,flink,cat $(INTEROP)/flink/pom.xml)
	rm -rf $(FLINK)
	mvn --batch-mode --quiet --file $(INTEROP)/flink/pom.xml dependency:copy-dependencies -DoutputDirectory=$(FLINK)
	@touch $@

$(SERVERS)/.done: $(call pin,servers,echo $(SERVER_PACKAGES))
	$(call conda,$(SERVERS),$(SERVER_PACKAGES))
	@touch $@

$(CLIENTS)/.done: $(call pin,clients,echo $(CLIENT_PACKAGES))
	$(call conda,$(CLIENTS),$(CLIENT_PACKAGES))
	@touch $@

$(MYSQL)/.done: $(call pin,mysql,echo $(MYSQL_PACKAGE))
	$(call conda,$(MYSQL),$(MYSQL_PACKAGE))
	@touch $@

# Trino brings a JDK of its own, which must stay off PATH.
$(TRINO)/.done: $(call pin,trino,echo $(TRINO_PACKAGE))
	$(call conda,$(TRINO),$(TRINO_PACKAGE))
	@touch $@

$(DEPLOY)/.done: $(call pin,deploy,echo $(DEPLOY_PACKAGES) $(DEPLOY_CRDS))
	$(call conda,$(DEPLOY),$(DEPLOY_PACKAGES))
	mkdir $(DEPLOY)/crds
	for crd in $(DEPLOY_CRDS); do \
		GOWORK=off go mod download -C / $${crd%:*} && cp "$$(go env GOMODCACHE)/$${crd%:*}/$${crd#*:}" $(DEPLOY)/crds || exit; done
	@touch $@

# conda-forge's Prometheus has no promtool. This unpacks the distribution's, without root and without installing it.
$(CACHE)/prometheus/usr/bin/promtool: APT := -qq -o Dir::State::Lists=$(CACHE)/prometheus/apt/lists -o Dir::Cache=$(CACHE)/prometheus/apt
$(CACHE)/prometheus/usr/bin/promtool:
	mkdir -p $(CACHE)/prometheus/apt/lists/partial
	cd $(CACHE)/prometheus/apt && apt-get $(APT) update && apt-get $(APT) download prometheus $$(apt-cache $(APT) pkgnames promtool) && \
		for package in *.deb; do dpkg-deb --extract $$package .. || exit; done
	rm -r $(CACHE)/prometheus/apt

$(CACHE)/bin/nats-server: $(call pin,nats-server,grep nats-io/nats-server go.mod)
	go build -o $@ github.com/nats-io/nats-server/v2

# With Serac's versions of the libraries that the two share.
$(CACHE)/peers/iceberg-go-%/.done:
	mkdir -p $(@D) && cp go.mod go.sum $(@D)
	export GOWORK=off && cd $(@D) && go get github.com/apache/iceberg-go/cmd/iceberg@v$* && \
		go build -o bin/ github.com/apache/iceberg-go/cmd/iceberg
	@touch $@

$(CACHE)/peers/zamboni-%/.done:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check iceberg-zamboni==$* \
		$$(grep -E '^(duckdb|pyarrow|pyiceberg)\b' $(INTEROP)/requirements.txt)
	@touch $@

# A release build without the clouds' clients. One that is interrupted goes on from where it stopped.
$(CACHE)/peers/bergman-%/.done:
	cargo install --locked bergman@$* --no-default-features --features cli,catalog-rest,compaction --root $(@D) --target-dir $(@D)/build
	rm -rf $(@D)/build
	@touch $@
