PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/.plain
	$(BIN)/metatron demo

test: .venv/.test
	$(BIN)/pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.plain
	$(BIN)/pip install --quiet --editable ".[benchmark]"
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: setup.cfg tests/constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint tests/constraints.txt --editable ".[train,test]"
	touch $@
