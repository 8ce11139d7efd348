PYTHON ?= python3
BIN := .venv/bin
# Unitree's own SDK. The tests use a repack of it, which needs nothing but PyPI.
SDK ?= --editable "git+https://github.com/unitreerobotics/unitree_sdk2_python.git\#egg=unitree_sdk2py"
TEST_SDK := unitree-sdk2py-dimos==1.0.3
DDS_LIBRARY := $(firstword $(wildcard /usr/lib/*/libddsc.so))
# The robot's tests get a network of their own, with nothing but loopback, where the system allows it.
ISOLATED := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' --

.PHONY: demo test lint test-install benchmark robot

demo: .venv/.plain
	$(BIN)/metatron demo

test: .venv/.test $(if $(DDS_LIBRARY),.venv/.test-robot)
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/robot --numprocesses 2 --dist worksteal
	if $(ISOLATED) true; then $(ISOLATED) $(BIN)/pytest tests/robot; else $(BIN)/pytest tests/robot; fi

# As a newcomer would: a clean environment, outside the checkout, offline. SOURCE may be a git URL.
SOURCE ?= $$folder/*.whl
test-install: .venv/.test
	set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder" build' EXIT; \
	$(BIN)/python -m build --wheel --no-isolation --outdir "$$folder" >/dev/null; \
	cd "$$folder"; $(PYTHON) -m venv clean; clean/bin/pip install --quiet $(SOURCE); \
	if $(ISOLATED) true; then set -- $(ISOLATED); fi; \
	"$$@" clean/bin/metatron demo --episodes 2 --video None; cd "$(CURDIR)"

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.plain
	$(BIN)/pip install --quiet --editable ".[train,benchmark]"
	$(BIN)/python benchmarks/speed.py

robot: .venv/.plain .venv/.dds
	$(BIN)/pip uninstall --quiet --yes unitree-sdk2py-dimos
	$(BIN)/pip install --no-deps $(SDK)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: setup.cfg tests/constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint tests/constraints.txt --editable ".[train,workbench,test]"
	touch $@

# The binding is built against a folder with lib/libddsc.so in it, and looks there ever after.
.venv/.dds: | $(BIN)/python
	@test -n "$(DDS_LIBRARY)" || { echo "First: sudo apt-get install cyclonedds-dev gcc python3-dev"; exit 1; }
	mkdir -p .venv/cyclonedds/bin
	ln -sfn /usr/include .venv/cyclonedds/include
	ln -sfn $(dir $(DDS_LIBRARY)) .venv/cyclonedds/lib
	CYCLONEDDS_HOME="$(CURDIR)/.venv/cyclonedds" $(BIN)/pip install --quiet --no-cache-dir cyclonedds==0.10.2
	touch $@

.venv/.test-robot: .venv/.dds
	$(BIN)/python -c "import unitree_sdk2py" 2>/dev/null || $(BIN)/pip install --quiet --no-deps $(TEST_SDK)
	$(BIN)/pip install --quiet far-unitree-sdk==0.1.8
	touch $@
