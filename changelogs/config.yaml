---
# `make docs` generates CHANGELOG.md from changelog.yaml. See CONTRIBUTING.md for how to add an entry.
title: gpufabric.rdma
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
changelog_sort: version
notesdir: fragments
keep_fragments: false
mention_ancestor: false
prelude_section_name: release_summary
prelude_section_title: Summary
trivial_section_name: trivial
output:
  - file: CHANGELOG.md
    format: md
    global_toc: false
    per_release_toc: false
sections:
  - [breaking_changes, Breaking changes and upgrade steps]
  - [major_changes, What the first run changes on a provisioned host]
  - [security_fixes, Security fixes]
  - [minor_changes, New]
  - [bugfixes, Fixed]
