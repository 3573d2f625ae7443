site_name: irpy
site_description: LLVM's IR as a Python library, with no LLVM to install
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false

nav:
  - Start: index.md
  - Build and read IR:
      - Building: building.md
      - Coming from llvmlite: llvmlite.md
      - Text: text.md
      - Bitcode: bitcode.md
      - Pictures: pictures.md
  - Compile and run:
      - Running: running.md
      - Arrays and errors: arrays.md
      - Vector loops: vectoriser.md
      - Keeping and linking programs: programs.md
      - Lifetimes: lifetimes.md
      - Object files: objects.md
  - Find a mistake in compiled code:
      - Traps and Ctrl-C: traps.md
      - Checked memory: memory.md
      - The interpreter: interpreter.md
      - Debuggers and profilers: debugging.md
      - Stages of compiling: stages.md
  - Work with C, C++ and Rust:
      - Calling C: c.md
      - C programs: c-programs.md
      - C++ and Rust: cxx.md
  - Write a pass:
      - Editing: editing.md
      - Analyses and passes: passes.md
      - Tools for pass authors: transforms.md
  - Fuzz and prove:
      - Finding miscompiles: miscompiles.md
      - Proving a rewrite: proofs.md
      - Fuzzing: fuzzing.md
      - What the search tries: search.md
  - Look up:
      - Examples: examples.md
      - Command line: command-line.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - How irpy is checked: correctness.md
  - API reference:
      - irpy: reference/irpy.md
      - irpy.strategies: reference/strategies.md
      - irpy.testing: reference/testing.md
  - Work on irpy:
      - Architecture: architecture.md
      - Contributing: contributing.md

validation:
  anchors: warn
  omitted_files: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            filters: ["!^_"]
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            heading_level: 1
            docstring_options:
              warn_missing_types: false
