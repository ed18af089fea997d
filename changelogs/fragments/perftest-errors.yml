---
bugfixes:
  - >-
    When a transfer of ``benchmark`` or ``accept`` fails, the finding quotes perftest's error, such as ``Completion with
    error at client``. It used to quote the header of perftest's table.
