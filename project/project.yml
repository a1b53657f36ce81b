title: "Taggers and entity recognizers for rare and unseen words"
description: >
  Fetch a corpus, then train, evaluate and package a pipeline. With no options this runs offline on
  a small synthetic, model-labelled sample, whose scores say nothing of accuracy. For a real model:
  `spacy project run all . --vars.corpus wnut17`. See ../docs/workflow.md.

vars:
  # "sample", a name in scripts/corpora.tsv, or a new name for your own files.
  corpus: "sample"
  # A folder or a mirror that has the named corpus, in place of GitHub.
  source: ""
  # Your own files. `task` is ner, pos, both, morph or spans; the rest are optional.
  train: ""
  dev: ""
  test: ""
  task: ""
  lang: "xx"
  column: ""
  text: ""
  names: ""
  preset: "default"
  seed: 0
  version: "0.1.0"
  # For `benchmark` and `speed`.
  systems: "spacy crfsuite default"
  # For `paper`. Empty means all five corpora, and three seeds on the two small ones.
  paper_corpora: ""
  paper_seeds: ""
  # Where those three keep their results.
  results: "metrics/benchmarks"

directories: ["assets", "corpus", "training", "metrics", "packages"]

workflows:
  all: [fetch, convert, train, evaluate, adapt, package, report]

commands:
  - name: fetch
    help: "Download and verify the corpus, or find it on disk"
    no_skip: true
    script:
      - >-
        python -m scripts.fetch "${vars.corpus}" "--source=${vars.source}" "--train=${vars.train}"
        "--dev=${vars.dev}" "--test=${vars.test}" "--task=${vars.task}" "--lang=${vars.lang}"
        "--column=${vars.column}" "--text=${vars.text}" "--names=${vars.names}"

  - name: convert
    help: "Convert the files to spaCy's format, and list any repairs"
    no_skip: true
    script:
      - "python -m scripts.convert assets/${vars.corpus}.json corpus/${vars.corpus}"
    deps: ["assets/${vars.corpus}.json"]

  - name: train
    help: "Train a component for each of the corpus's tasks, and join them in one pipeline"
    script:
      - >-
        python -m scripts.train assets/${vars.corpus}.json corpus/${vars.corpus}
        training/${vars.corpus}-${vars.preset}-${vars.seed} ${vars.preset} ${vars.seed}
    deps: ["assets/${vars.corpus}.json", "corpus/${vars.corpus}", "configs"]
    outputs: ["training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline"]

  - name: evaluate
    help: "Score the pipeline on the test file"
    no_skip: true
    script:
      - >-
        python -m scripts.evaluate assets/${vars.corpus}.json
        training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline
        --output metrics/${vars.corpus}-${vars.preset}-${vars.seed}.json
    deps: ["training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline"]

  - name: adapt
    help: "Have the pipeline read the test text, and compare the result with the pipeline"
    no_skip: true
    script:
      - >-
        python -m scripts.adapt assets/${vars.corpus}.json
        training/${vars.corpus}-${vars.preset}-${vars.seed} ${vars.preset}
    deps: ["training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline"]

  - name: package
    help: "Build the pipeline's wheel, and print the line that installs it"
    no_skip: true
    script:
      - >-
        python -m scripts.package training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline
        packages ${vars.version}
    deps: ["training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline"]

  - name: report
    help: "Write a page that shows where the pipeline fails"
    no_skip: true
    script:
      - >-
        python -m scripts.evaluate assets/${vars.corpus}.json
        training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline
        --report metrics/${vars.corpus}-${vars.preset}-${vars.seed}.html
    deps: ["training/${vars.corpus}-${vars.preset}-${vars.seed}/pipeline"]

  - name: benchmark
    help: "Train the peers and our presets on a named corpus, and score them with one scorer"
    no_skip: true
    script:
      - >-
        python -m benchmarks run peers --corpora ${vars.corpus} --systems ${vars.systems}
        --seeds ${vars.seed} "--source=${vars.source}" "--results=${vars.results}"
      - >-
        python -m benchmarks show peers unseen cost --corpora ${vars.corpus}
        "--results=${vars.results}"

  - name: speed
    help: "Time the same systems on the same Docs (Linux only)"
    no_skip: true
    script:
      - >-
        python -m benchmarks speed throughput --corpora ${vars.corpus} --systems ${vars.systems}
        "--source=${vars.source}" "--results=${vars.results}"
      - >-
        python -m benchmarks show speed time-to-spacy --corpora ${vars.corpus}
        "--results=${vars.results}"

  - name: paper
    help: "Rebuild Tables 1 to 3 of Peng et al. (2019). It takes hours, and resumes if stopped"
    no_skip: true
    script:
      - >-
        python -m benchmarks run paper paper-cnn --corpora ${vars.paper_corpora}
        --seeds ${vars.paper_seeds} "--source=${vars.source}" "--results=${vars.results}"
      - 'python -m benchmarks show paper-oov paper-pos paper-ner "--results=${vars.results}"'
