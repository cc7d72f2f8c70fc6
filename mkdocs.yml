site_name: streamgaze
site_dir: build/site
exclude_docs: generate.py

theme:
  name: material
  font: false  # the default fetches fonts from the internet, which a lab's machine may not reach
  palette: { primary: teal }
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]

markdown_extensions: [pycon, pymdownx.highlight, pymdownx.superfences, toc: { permalink: true }]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., drivers]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Tutorials: [first-session.md, own-tracker.md, tutorial.md]
  - Recipes: [fixation-check.md, validation.md, moving-aois.md, gaze-contingent.md, results-in-r.md]
  - Describing a study: [study-file.md, settings.md, trials.md, aois.md, detector.md, pupil.md]
  - Running sessions: [trackers.md, service.md, dashboard.md, recording.md, faults.md]
  - Writing a task:
      [adaptive-tasks.md, psychopy.md, web-tasks.md, randomised-hints.md, expert-feedback.md, returning.md, replay.md]
  - Analysing: [files.md, analysis.md, export.md, compare.md]
  - Models: [training.md, models.md, learners.md]
  - Looking up: [glossary.md, api.md, events.md, protocol.md]
  - Background: [methods.md, accuracy.md, speed.md, architecture.md]
