---
argument_specs:
  main:
    short_description: Check the host and write its report
    description: It changes nothing. An error fails the host, after report.json is written.
    options:
      verify_ignore:
        description: Finding ids to waive. They stay in the report as information.
        type: raw
        default: []
      verify_wait:
        description: Seconds to wait for links to train.
        type: raw
        default: 0
