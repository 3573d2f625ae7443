site_name: irpy
site_description: LLVM's IR as a Python library, with no LLVM to install
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false

nav:
  - Start: index.md
  - Building: building.md
  - Text: text.md
  - Bitcode: bitcode.md
  - Editing: editing.md
  - Analyses and passes: passes.md
  - Tools for pass authors: transforms.md
  - Vector loops: vectoriser.md
  - Running: running.md
  - Arrays and errors: arrays.md
  - Checked memory: memory.md
  - Traps and Ctrl-C: traps.md
  - Calling C: c.md
  - Keeping and linking programs: programs.md
  - C programs: c-programs.md
  - C++ and Rust: cxx.md
  - Object files: objects.md
  - Debuggers and profilers: debugging.md
  - Fuzzing: fuzzing.md
  - Finding miscompiles: miscompiles.md
  - Proving a rewrite: proofs.md
  - What the search tries: search.md
  - Pictures: pictures.md
  - Command line: command-line.md
  - Examples: examples.md
  - Coming from llvmlite: llvmlite.md
  - API reference:
      - irpy: reference/irpy.md
      - irpy.strategies: reference/strategies.md
      - irpy.testing: reference/testing.md
  - Limits: limits.md
  - Benchmarks: benchmarks.md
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
