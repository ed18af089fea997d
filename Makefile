# Each target installs what it needs on Debian or Ubuntu. The lab runs as root, through sudo if need be.
.DEFAULT_GOAL := help
.PHONY: help demo plan test test-vm test-safety test-slice test-all lint unit test-container test-browser test-cores test-gpu \
	bench conventions docs dist run-tools site-tools dev-tools lab-tools clean
# Two runs of pip or apt would get in each other's way. `test` installs first, and then lifts this.
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif

PYTHON ?= python3
# The newest ansible-core needs Python 3.13 or newer.
NEWEST_PYTHON ?= $(PYTHON)
COLLECTION := .build/ansible_collections/gpufabric/rdma
SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))
STORIES := $(patsubst tests/integration/test_%.py,%,$(wildcard tests/integration/test_*.py)) image infiniband kubernetes network slurm
LAB_PACKAGES := apt-utils debian-archive-keyring dpkg-dev e2fsprogs gcc git gnupg iproute2 kmod libibverbs-dev \
	mmdebstrap openssh-client openssl podman qemu-system-x86 qemu-utils runc uidmap
export PATH := $(CURDIR)/.venv/bin:$(PATH):/usr/sbin:/sbin
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.build
KEPT := GPUFABRIC_CACHE,ANSIBLE_COLLECTIONS_PATH
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=$(KEPT) env "PATH=$(PATH)" PYTHONDONTWRITEBYTECODE=1)

MOLECULE := $(SUDO) molecule

help: ## List the targets
	@sed -n 's/^\([a-z%-]*\):.*## /\1\t/p' Makefile | expand -t 16

plan: run-tools ## Plan the bundled 8-GPU example host, without root
	ansible-playbook -i inventory/examples/hgx_h100/hosts.yml gpufabric.rdma.plan </dev/null

demo: site-tools lab-tools ## Provision a throwaway VM, and print its nccl.conf and verdict
	$(SUDO) env PYTHONPATH=tests python -m lab demo

test: dev-tools lab-tools ## Linters, unit and playbook tests, and the container scenario, side by side
	@echo "Running lint, unit and test-container side by side. Each prints its output when it ends."
	@$(MAKE) --no-print-directory --jobs=3 --output-sync=target SIDE_BY_SIDE=yes lint unit test-container

lint: dev-tools ## ruff, mypy, import-linter and ansible-lint
	ruff check
	ruff format --check
	mypy
	mypy -p tools.reference
	PYTHONPATH=. lint-imports --no-cache
	ansible-lint </dev/null

unit: dev-tools ## Unit and playbook tests
	pytest -q -n auto --dist worksteal

test-container: scenario-default ## site in a systemd container, with real apt and DKMS

test-vm: scenario-vm ## site in a QEMU guest, with a real kernel, reboot and modprobe

test-safety: story-busy story-interrupted scenario-peermem story-dnf ## Busy hosts, interruption, repair and dnf, in containers

test-slice: dev-tools ## Today's slice of the slow tests, as CI runs it
	slice=$$(PYTHONPATH=tests python -m lab.rotation) && $(MAKE) $$slice

scenario-%: dev-tools lab-tools ## One Molecule scenario, such as scenario-ofed
	$(MOLECULE) test -s $* </dev/null

story-%: dev-tools lab-tools ## One file or folder of tests/integration, such as story-roll; ONLY names a file in the folder
	$(SUDO) pytest -v -p no:cacheprovider $(or $(wildcard tests/integration/$*/$(ONLY)),tests/integration/test_$*.py) </dev/null

test-browser: dev-tools ## report.html in Chromium
	@tools/install-packages chromium
	pytest -q tests/browser

test-gpu: dev-tools ## The probe, the health queries, CUDA, NCCL and NVSHMEM on this machine's NVIDIA GPU, changing nothing
	pytest -v -p no:cacheprovider tests/gpu

test-cores: dev-tools .build/oldest/installed .build/newest/installed ## Playbook tests on the oldest and newest ansible-core
	for core in oldest newest; do GPUFABRIC_ANSIBLE_BIN=$(CURDIR)/.build/$$core/bin pytest -q -n auto tests/playbooks || exit; done

conventions: .build/conventions/installed ## ansible-test sanity, antsibull-docs and galaxy-importer
	PATH=$(CURDIR)/.build/conventions/bin:$$PATH tools/conventions </dev/null

test-all: test test-gpu test-browser test-cores conventions $(SCENARIOS:%=scenario-%) $(STORIES:%=story-%) ## Everything

bench: dev-tools lab-tools ## Measure speed against the baselines; it wants a quiet machine
	$(SUDO) env PYTHONPATH=tests:. python -m lab.speed $(PARTS)

docs: dev-tools ## Generate the roles' defaults, argument specs and READMEs, and the reference pages
	python -m tools.reference

dist: run-tools ## Build the collection's tarball
	ansible-galaxy collection build --force </dev/null

clean: ## Delete what make put in the checkout
	rm -rf .build .venv rdma-output gpufabric-rdma-*.tar.gz

run-tools: .venv/run.installed $(COLLECTION)
site-tools: .venv/site.installed $(COLLECTION)
dev-tools: .venv/dev.installed $(COLLECTION)
lab-tools:
	@tools/install-packages $(LAB_PACKAGES)

.venv/%.installed: requirements/run.txt requirements/site.txt requirements/%.txt | .venv/bin/pip
	@echo "Installing requirements/$*.txt into .venv"
	@.venv/bin/pip install --quiet --disable-pip-version-check -r requirements/$*.txt
	@touch $@

.build/%/installed: requirements/%.txt | .venv/bin/pip
	$(if $(filter newest,$*),$(NEWEST_PYTHON),$(PYTHON)) -m venv .build/$*
	.build/$*/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The tools need Python 3.11 or newer: set PYTHON.")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || tools/install-packages python3-venv
	$(PYTHON) -m venv .venv

# Ansible finds a collection only under this path. A link to the whole checkout would be a loop.
$(COLLECTION):
	@mkdir -p $@
	@ln -sr galaxy.yml meta playbooks plugins roles $@
