site_name: sasweave
site_description: Joint Bayesian fits and deconvolution for small-angle scattering
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions: [tables, fenced_code, { toc: { permalink: true } }]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            members: false
            show_root_heading: true
            show_source: false
            show_root_full_path: false
nav:
  - index.md
  - How to:
      - Joint fits: joint-fit.md
      - SEC and ion exchange: elution.md
      - Titrations and time series: titration.md
      - First look at a curve: first-look.md
      - Plan an experiment: planning.md
      - Prepare data: preparation.md
      - Build models: building-models.md
  - Reference:
      - Command line: command-line.md
      - Fit jobs: fit-jobs.md
      - Deconvolution jobs: deconvolution-jobs.md
      - Study and plan jobs: study-jobs.md
      - Formats: formats.md
      - Models: models.md
      - Results: results.md
      - Python API: api.md
  - Methods:
      - Fits: fit-method.md
      - Deconvolution: deconvolution-method.md
      - Indirect transform: ift-method.md
      - The weights study: weights-study.md
  - Benchmarks: benchmarks.md
  - Citing: citing.md
  - Architecture: architecture.md
